#include "analysis/explain/report/words.h"

#include <fmt/core.h>

namespace weft::explain {
namespace {

constexpr size_t kMostRanges = 6;

}  // namespace

std::string format_share(double share) { return fmt::format("{:.0f}%", 100 * share); }

std::string list_numbers(std::span<const int64_t> numbers) {
  std::string text;
  size_t next = 0;
  for (size_t ranges = 0; next < numbers.size() && ranges < kMostRanges; ++ranges) {
    const size_t first = next++;
    while (next < numbers.size() && numbers[next] > numbers[next - 1] &&
           numbers[next] - 1 == numbers[next - 1])
      ++next;
    text += fmt::format("{}{}", text.empty() ? "" : ", ", numbers[first]);
    if (next - first > 1) text += fmt::format("-{}", numbers[next - 1]);
  }
  if (next < numbers.size())
    text += fmt::format(" and {} more", format_count(numbers.size() - next));
  return text;
}

std::string thread_label(const Explanation& explanation, ThreadId thread) {
  const Trace& trace = explanation.index().trace;
  const std::string_view name = name_of(trace, thread);
  const MaybeInt tid = thread ? trace.threads[thread].tid : MaybeInt();
  if (tid && name.empty()) return fmt::format("thread {}", *tid);
  if (!tid || !explanation.has_namesake(thread)) return label(name);
  const std::string_view process = name_of(trace, trace.threads[thread].upid);
  const bool names_process =
      explanation.has_foreign_namesake(thread) && !process.empty() && process != name;
  return fmt::format("{} ({}tid {})", label(name), names_process ? label(process) + ", " : "",
                     *tid);
}

std::string frame_label(const Units& units, UnitId frame, UnitId seen_from) {
  const Unit unit = units[frame];
  const bool is_foreign = unit.stream != units[seen_from].stream;
  return fmt::format("frame {}{}", unit.number,
                     is_foreign ? " of " + label(units.name_of(unit.stream)) : "");
}

std::string path_query(const Unit& unit) {
  return unit.frame
             ? fmt::format("select * from critical_path where frame_id = {}", unit.frame.index())
             : fmt::format("select * from critical_path where number = {}", unit.number);
}

}  // namespace weft::explain
