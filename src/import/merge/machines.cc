#include "import/merge/machines.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <type_traits>

#include "base/text.h"
#include "import/merge/clocks.h"
#include "import/merge/errors.h"
#include "trace/reorder.h"
#include "trace/repairs.h"

namespace weft::merge {
namespace {

/// Within this of where the clocks put it, --align is a correction. Beyond, it lays two different
/// times side by side.
constexpr Duration kCorrection = kSecond;

bool is_same_machine(const Part& part, const Part& other) {
  if (part.anchor != other.anchor) return false;
  const TimeBase& base = part.trace.time_base;
  if (compare_boots(base, other.trace.time_base) == Boot::kDifferent) return false;
  const bool has_sched = !part.trace.sched.empty();
  const bool other_has_sched = !other.trace.sched.empty();
  const auto clock = find_shared_clock(base, other.trace.time_base);
  if (!clock) return has_sched != other_has_sched;
  const Duration moved = part.shift - other.shift;
  return (has_sched || other_has_sched) && moved >= clock->shift - kCorrection &&
         moved <= clock->shift + kCorrection;
}

/// Scheduler data on two clocks must not share CPUs: nothing would tell which rows are on which.
bool would_mix_clocks(size_t one, size_t other, std::span<const size_t> machines,
                      std::span<const Part> parts) {
  const auto schedulers_of = [&](size_t machine) {
    return std::views::iota(size_t{0}, machines.size()) | std::views::filter([=](size_t index) {
             return machines[index] == machine && !parts[index].trace.sched.empty();
           });
  };
  for (const size_t left : schedulers_of(one)) {
    for (const size_t right : schedulers_of(other)) {
      if (!is_closely_aligned(parts[left], parts[right], parts)) return true;
    }
  }
  return false;
}

bool is_scope(const Trace& trace, const Metadata& fact) {
  return trace.strings[fact.name] == kSchedulerScopeKey;
}

bool sees_all_threads(const Trace& trace) {
  return std::ranges::none_of(trace.metadata.rows(), [&](const Metadata& fact) {
    return is_scope(trace, fact) && trace.strings[fact.value] != "all";
  });
}

/// Cuts [from, to) out of a table of intervals. Returns how many rows went.
template <typename Row>
size_t cut_out(Trace& trace, Table<Row>& table, Timestamp from, Timestamp to) {
  const size_t size = table.size();
  for (const Id<Row> id : table.ids()) {
    Row row = table[id];
    const Timestamp end = row.ts + row.dur;
    if (row.ts < from && end > from) table.template at<&Row::dur>(id) = from - row.ts;
    if (row.ts >= to || end <= to) continue;
    row.ts = to;
    row.dur = end - to;
    table.add(row);
  }
  const size_t with_tails = table.size();
  filter_rows(trace, table, [&](const Row& row) { return row.ts < from || row.ts >= to; });
  return std::min(size, with_tails - table.size());
}

void prefer_scheduler_data(const Part& better, Part& lesser) {
  const Table<Sched>& sched = better.trace.sched;
  Trace& trace = lesser.trace;
  if (sched.empty() || trace.sched.empty() || !better.overlaps(lesser)) return;
  Timestamp from = sched[Id<Sched>(0)].ts;
  Timestamp to = from;
  for (const Sched row : sched.rows()) to = std::max(to, row.ts + row.dur);
  from = from + better.shift - lesser.shift;
  to = to + better.shift - lesser.shift;
  // A view of a few threads cannot be mixed with one of all: gaps mean something else in each.
  if (sees_all_threads(better.trace) && !sees_all_threads(trace)) {
    from = trace.start;
    to = trace.end + 1;
    filter_rows(trace, trace.metadata,
                [&](const Metadata& fact) { return !is_scope(trace, fact); });
  }

  const size_t rows = cut_out(trace, trace.sched, from, to);
  cut_out(trace, trace.thread_states, from, to);
  if (!better.trace.interrupts.empty()) cut_out(trace, trace.interrupts, from, to);
  filter_rows(trace, trace.losses, [&](const Loss& loss) {
    return !loss.kernel_only || loss.ts < from || loss.ts + loss.dur > to;
  });
  if (rows == 0) return;
  trace.stats.add(
      {trace.strings.intern(Repair("merge_sched_replaced").name), static_cast<int64_t>(rows)});
  trace.warnings.push_back(to_utf8(
      fmt::format("{} and {} both have scheduler data; where they overlap, that of {} is used",
                  better.name, lesser.name, better.name)));
}

/// Adds `first` to each CPU's number. Returns one more than the highest, or 0 if there is none.
uint32_t number_cpus_from(uint32_t first, Trace& trace) {
  uint32_t end = 0;
  for_each_table(trace, [&](auto, auto, auto& table) {
    table.for_each_column([&]<typename Cell>(const Column& column, std::span<Cell> cells) {
      if (column.role != Role::kCpu) return;
      for (Cell& cpu : cells) {
        if constexpr (std::is_same_v<Cell, CpuId>) {
          if (cpu) end = std::max(end, (cpu = CpuId(cpu.index() + first)).index() + 1);
        } else if constexpr (std::is_same_v<Cell, uint32_t>) {
          end = std::max(end, (cpu += first) + 1);
        }
      }
    });
  });
  return end;
}

void number_cpus(std::span<Part> parts, std::span<const size_t> machines) {
  uint32_t taken = 0;
  for (size_t machine = 0; machine < parts.size(); ++machine) {
    const uint32_t first = taken;
    for (size_t index = machine; index < parts.size(); ++index) {
      if (machines[index] != machine) continue;
      Trace& trace = parts[index].trace;
      const uint32_t end = number_cpus_from(first, trace);
      taken = std::max(taken, end);
      for (ClockUse& use : parts[index].clock_uses) {
        if (use.cpu) use.cpu = CpuId(use.cpu.index() + first);
      }
      if (first == 0 || end == 0) continue;
      trace.metadata.add({trace.strings.intern(to_utf8("first CPU of " + parts[index].name)),
                          trace.strings.intern(std::to_string(first))});
    }
  }
}

}  // namespace

std::vector<size_t> settle_machines(std::span<Part> parts) {
  std::vector<size_t> machines(parts.size());
  for (size_t index = 0; index < parts.size(); ++index) {
    machines[index] = index;
    for (size_t earlier = 0; earlier < index; ++earlier) {
      if (!is_same_machine(parts[index], parts[earlier])) continue;
      // Two programs' traces are of one machine once a third, with scheduler data, is of both's.
      const auto [kept, gone] = std::minmax({machines[earlier], machines[index]});
      const std::span known = std::span(machines).first(index + 1);
      if (kept != gone && !would_mix_clocks(kept, gone, known, parts))
        std::ranges::replace(known, gone, kept);
    }
  }
  for (size_t index = 0; index < parts.size(); ++index) {
    for (size_t earlier = 0; earlier < index; ++earlier) {
      if (machines[earlier] != machines[index]) continue;
      if (sees_all_threads(parts[index].trace) && !sees_all_threads(parts[earlier].trace)) {
        prefer_scheduler_data(parts[index], parts[earlier]);
      } else {
        prefer_scheduler_data(parts[earlier], parts[index]);
      }
    }
  }
  number_cpus(parts, machines);
  return machines;
}

}  // namespace weft::merge
