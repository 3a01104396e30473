// Follows the tables' own lists of columns, so a new table or column needs no code here.
#include "import/merge/merge.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <type_traits>

#include "base/text.h"
#include "import/merge/clocks.h"
#include "import/merge/errors.h"
#include "import/merge/machines.h"
#include "import/merge/owners.h"
#include "import/shift_times.h"
#include "trace/builder.h"

namespace weft::merge {
namespace {

/// Leaves unknown cells as they are.
template <typename Cell, typename NewValue>
void change(std::span<Cell> cells, NewValue new_value) {
  for (Cell& cell : cells) {
    if (cell) cell = new_value(cell);
  }
}

template <typename Row>
void look_up(std::span<Id<Row>> cells, const std::vector<Id<Row>>& new_ids) {
  change(cells, [&](Id<Row> id) { return new_ids[id.index()]; });
}

/// The file's name, or its path if another part has that name too.
std::string label_of(const Part& part, std::span<const Part> parts) {
  const auto file_name = [](const Part& any) { return last_name_of(any.name); };
  const bool is_distinct = std::ranges::count(parts, file_name(part), file_name) == 1;
  return to_utf8(is_distinct ? file_name(part) : part.name);
}

/// The processes that recorded events themselves. Only the kernel tells of the others.
std::set<ProcessId> programs_of(const Trace& trace) {
  std::set<ProcessId> programs;
  for (const Thread thread : trace.threads.rows()) {
    if (!thread.kernel_only && thread.upid) programs.insert(thread.upid);
  }
  return programs;
}

/// What the parts have in common while they are added.
struct Whole : TraceBuilder {
  using TraceBuilder::trace;

  std::map<size_t, Owners> owners;  // by machine
  /// Of devices, streams and clocks.
  std::set<StringId> names;
  /// The clock that stands for each part's alignment, by its position. None if that is exact.
  std::vector<StringId> alignment_clocks;
  /// The first part with events that the process itself recorded.
  std::map<ProcessId, const Part*> recorded_in;
  size_t arg_sets = 0;
};

/// Adds one part: gives its cells their merged values in place, and then copies the rows.
class Appender {
 public:
  Appender(Part& part, std::span<const Part> parts, Whole& whole)
      : part_(part),
        parts_(parts),
        label_(label_of(part, parts)),
        whole_(whole),
        merged_(whole.trace()),
        first_arg_set_(whole.arg_sets) {}

  /// Returns how many of its threads were there already.
  size_t append(Owners& owners, bool is_sure) {
    Trace& trace = part_.trace;
    for (size_t index = 0; index < trace.strings.size(); ++index) {
      strings_.push_back(merged_.strings.intern(trace.strings[StringId(index)]));
    }
    ids_ = owners.match(part_, merged_, is_sure);
    const std::set<ProcessId> programs = programs_of(trace);
    keep_misaligned_apart(programs);
    const size_t joined = ids_.threads.size() - std::ranges::count(ids_.threads, ThreadId());
    make_owners_and_tracks();
    owners.remember(part_, ids_);
    for (const ProcessId id : programs)
      whole_.recorded_in.emplace(ids_.processes[id.index()], &part_);
    state_clocks(programs);

    shift_times(trace, part_.shift);
    for_each_table(trace, [&](auto, auto, auto& table) {
      table.for_each_column([&](const Column& column, auto cells) { convert(column.role, cells); });
    });
    for_each_table(trace, [&](auto, auto, auto& table) { move_rows(table); });
    for (const auto& [old_name, new_name] : own_names_) whole_.names.insert(new_name);
    return joined;
  }

  bool has_kept_apart() const { return !kept_apart_.empty(); }

 private:
  /// Slices from two parts would nest by chance on one thread, unless the parts line up.
  void keep_misaligned_apart(const std::set<ProcessId>& programs) {
    for (const ProcessId id : programs) {
      const auto earlier = whole_.recorded_in.find(ids_.processes[id.index()]);
      if (earlier == whole_.recorded_in.end() ||
          is_closely_aligned(part_, *earlier->second, parts_))
        continue;
      kept_apart_.insert(id);
      ids_.processes[id.index()] = {};
    }
    for (const ThreadId id : part_.trace.threads.ids()) {
      if (kept_apart_.contains(part_.trace.threads[id].upid)) ids_.threads[id.index()] = {};
    }
  }

  /// Says what is on each of the part's own clocks, and that all of it is on those of its
  /// alignment.
  void state_clocks(const std::set<ProcessId>& programs) {
    Trace& trace = part_.trace;
    const std::vector<StringId> devices = devices_of(trace);
    const auto state = [&](ClockUse use) {
      if (use.process) use.process = ids_.processes[use.process.index()];
      if (use.device) use.device = own_name(strings_[use.device.index()]);
      merged_.metadata.add(fact_of(use, merged_.strings));
    };
    for (ClockUse use : part_.clock_uses) {
      if (!use.clock) continue;
      use.clock = own_name(strings_[use.clock.index()]);
      if (use.is_of_any_device()) {
        for (const StringId device : devices) state({.clock = use.clock, .device = device});
      } else {
        state(use);
      }
    }
    if (part_.errors_from.empty()) return;
    const auto cpu_column = trace.sched.column<&Sched::cpu>();
    const std::set<uint32_t> cpus(cpu_column.begin(), cpu_column.end());
    for (const size_t position : part_.errors_from) {
      const StringId clock = whole_.alignment_clocks[position];
      for (const ProcessId process : programs) state({.clock = clock, .process = process});
      for (const StringId device : devices) state({.clock = clock, .device = device});
      for (const uint32_t cpu : cpus) state({.clock = clock, .cpu = CpuId(cpu)});
    }
  }

  /// As empty rows. Tracks keep their order.
  void make_owners_and_tracks() {
    for (ProcessId& process : ids_.processes) {
      if (!process) process = merged_.processes.add({});
    }
    for (const Track track : part_.trace.tracks.rows()) {
      if (track.kind != TrackKind::kThread) {
        tracks_.push_back(merged_.tracks.add({}));
        continue;
      }
      ThreadId& thread = ids_.threads[track.utid.index()];
      if (!thread) thread = whole_.add_thread({.kernel_only = true});
      tracks_.push_back(whole_.track_of(thread));
    }
  }

  template <typename Cell>
  void convert(Role role, std::span<Cell> cells) {
    if constexpr (std::is_same_v<Cell, StringId>) {
      look_up(cells, strings_);
      if (role == Role::kDistinctName) {
        change(cells, [&](StringId name) { return own_name(name); });
      }
    } else if constexpr (std::is_same_v<Cell, ProcessId>) {
      look_up(cells, ids_.processes);
    } else if constexpr (std::is_same_v<Cell, ThreadId>) {
      look_up(cells, ids_.threads);
    } else if constexpr (std::is_same_v<Cell, TrackId>) {
      look_up(cells, tracks_);
    } else if constexpr (kIsOneOf<Cell, SliceId, InstantId, FrameId, TaskId, BinaryId,
                                  CallsiteId>) {
      const size_t first = rows_before(Cell());
      change(cells, [&](Cell id) { return Cell(first + id.index()); });
    } else if constexpr (std::is_same_v<Cell, ArgSetId>) {
      change(cells, [&](ArgSetId set) {
        whole_.arg_sets = std::max(whole_.arg_sets, first_arg_set_ + set.index() + 1);
        return ArgSetId(first_arg_set_ + set.index());
      });
    } else if constexpr (std::is_same_v<Cell, ArgValue>) {
      for (ArgValue& value : cells) {
        if (auto* text = std::get_if<StringId>(&value)) convert(role, std::span(text, 1));
      }
    }
  }

  template <typename Row>
  size_t rows_before(Id<Row> /*kind*/) {
    return merged_.table<Row>().size();
  }

  StringId own_name(StringId name) {
    StringId& own = own_names_[name];
    if (own) return own;
    own = name;
    while (whole_.names.contains(own)) {
      own = merged_.strings.intern(fmt::format("{} ({})", merged_.strings[own], label_));
    }
    return own;
  }

  template <typename Row>
  void move_rows(Table<Row>& table) {
    Table<Row>& merged = merged_.table<Row>();
    for (const Id<Row> id : table.ids()) {
      const Row row = table[id];
      if constexpr (std::is_same_v<Row, Process>) {
        const ProcessId process = ids_.processes[id.index()];
        merged.store(process, unite(merged[process], row));
      } else if constexpr (std::is_same_v<Row, Thread>) {
        const ThreadId thread = ids_.threads[id.index()];
        merged.store(thread, unite(merged[thread], row));
      } else if constexpr (std::is_same_v<Row, Track>) {
        merged.store(tracks_[id.index()], row);
      } else if constexpr (std::is_same_v<Row, Clock>) {
        const bool is_exact = row.error_ns == MaybeInt(0) || !row.name;
        merged.add({is_exact ? row.name : own_name(row.name), row.drift_ppm, row.error_ns});
      } else if constexpr (std::is_same_v<Row, Metadata>) {
        if (!merged_.strings[row.name].starts_with(kOnClockKey)) merged.add(row);
      } else if constexpr (std::is_same_v<Row, Stat>) {
        whole_.count_stored(merged_.strings[row.name], row.value);
      } else {
        merged.add(row);
      }
    }
    table = {};
  }

  Part& part_;
  std::span<const Part> parts_;
  std::string label_;
  Whole& whole_;
  Trace& merged_;
  size_t first_arg_set_;
  // By the part's own ids.
  std::vector<StringId> strings_;
  Owners::Matches ids_;
  std::set<ProcessId> kept_apart_;
  std::vector<TrackId> tracks_;
  std::map<StringId, StringId> own_names_;
};

void set_bounds(Trace& merged, std::span<const Part> parts) {
  bool is_first = true;
  for (const Part& part : parts) {
    if (!part.has_events) continue;
    const Timestamp origin = part.trace.origin + part.shift;
    merged.origin = is_first ? origin : std::min(merged.origin, origin);
    merged.start = is_first ? part.start() : std::min(merged.start, part.start());
    merged.end = is_first ? part.end() : std::max(merged.end, part.end());
    is_first = false;
  }
  const auto unmoved = std::ranges::find_if(
      parts, [](const Part& part) { return part.has_events && part.shift == 0; });
  if (unmoved != parts.end()) merged.time_base = unmoved->trace.time_base;
}

void add_alignment_clocks(std::span<const Part> parts, Whole& whole) {
  for (const Part& part : parts) {
    StringId& clock = whole.alignment_clocks.emplace_back();
    if (part.error == MaybeInt(0)) continue;
    const std::string label = label_of(part, parts);
    clock = whole.text(label);
    whole.names.insert(clock);
    whole.add(Clock{.name = clock, .error_ns = part.error});
    whole.add(Metadata{whole.text(std::string(kToAlignKey) + label), whole.text(part.advice)});
  }
}

}  // namespace

Trace combine(std::vector<Part> parts, const Window& window) {
  for (Part& part : parts) part.clock_uses = clock_uses_of(part.trace);
  const std::vector<size_t> machines = settle_machines(parts);
  Whole whole;
  Trace& merged = whole.trace();
  set_bounds(merged, parts);
  add_alignment_clocks(parts, whole);
  for (size_t index = 0; index < parts.size(); ++index) {
    Part& part = parts[index];
    const Part& host = parts[machines[index]];
    const bool expects_company =
        &host != &part && part.overlaps(host) && !part.trace.threads.empty();
    const bool is_sure = find_shared_clock(part.trace.time_base, host.trace.time_base).has_value();
    Appender appender(part, parts, whole);
    const size_t joined = appender.append(whole.owners[machines[index]], is_sure);
    whole.count("merge_threads_joined", static_cast<int64_t>(joined));
    std::ranges::move(part.trace.warnings, std::back_inserter(merged.warnings));
    if (joined != 0 && !is_sure) {
      merged.warnings.push_back(to_utf8(fmt::format(
          "{} and {} are taken to be of one machine, since {} in each {} the same pid and tid",
          host.name, part.name, format_count(joined, "thread"), joined == 1 ? "has" : "have")));
    }
    if (expects_company && joined == 0 && !appender.has_kept_apart() &&
        std::ranges::count(machines, machines[index]) == 2) {
      merged.warnings.push_back(to_utf8(fmt::format(
          "{} and {} have no thread in common, so the scheduler data of one says nothing about the "
          "other's; did one run in another pid namespace, or on another machine?",
          host.name, part.name)));
    }
  }
  return std::move(whole).finish(window);
}

}  // namespace weft::merge
