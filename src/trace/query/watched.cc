#include "trace/query/watched.h"

#include "base/hash_map.h"

namespace weft {
namespace {

Coverage time_without(const Trace& trace, auto blinds) {
  std::vector<Interval> lost;
  for (const Loss loss : trace.losses.rows()) {
    // A process that got no buffer is not in the trace at all, and takes nothing from the others.
    if (takes_a_stretch(loss.reason) && loss.reason != LossReason::kNoBuffer && blinds(loss))
      lost.push_back({loss.ts, loss.ts + loss.dur});
  }
  return Coverage(std::move(lost)).rest_of(bounds_of(trace));
}

}  // namespace

Coverage watched_time(const Trace& trace) {
  return time_without(trace, [](const Loss& loss) { return !loss.kernel_only; });
}

Coverage watched_time_of_kernel(const Trace& trace) {
  return time_without(trace, [](const Loss& loss) {
    const bool is_of_the_file =
        loss.reason == LossReason::kCut || loss.reason == LossReason::kDamaged;
    return loss.kernel_only || (is_of_the_file && !loss.utid && !loss.upid);
  });
}

Coverage watched_time(const Trace& trace, std::span<const ThreadId> threads) {
  const HashSet<ThreadId> members(threads.begin(), threads.end());
  if (members.contains(ThreadId())) return watched_time(trace);
  HashSet<ProcessId> processes = {ProcessId()};
  for (const ThreadId thread : members) processes.insert(trace.threads[thread].upid);
  return time_without(trace, [&](const Loss& loss) {
    if (loss.kernel_only || trace.strings[loss.source].starts_with("device ")) return false;
    return loss.utid ? members.contains(loss.utid) : processes.contains(loss.upid);
  });
}

Pace pace_of(const Trace& trace, std::span<const Beat> beats) {
  std::vector<ThreadId> threads;
  for (const Beat& beat : beats) {
    if (threads.empty() || threads.back() != beat.thread) threads.push_back(beat.thread);
  }
  // A frame may begin before the window does, and that time is not lost.
  const Coverage lost = watched_time(trace, threads).rest_of(bounds_of(trace));

  Pace pace;
  Duration total = 0;
  for (size_t next = 1; next < beats.size(); ++next) {
    const Interval period{beats[next - 1].ts, beats[next].ts};
    if (lost.within(period) != 0) continue;
    pace.periods.push_back(period.length());
    total += period.length();
  }
  if (total > 0)
    pace.rate_hz = static_cast<double>(pace.periods.size()) * kSecond / static_cast<double>(total);
  return pace;
}

}  // namespace weft
