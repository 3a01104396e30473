#include "trace/trace.h"

#include <initializer_list>

namespace weft {
namespace {

template <typename Enum>
std::string_view pick(Enum value, std::initializer_list<std::string_view> names) {
  return std::data(names)[static_cast<size_t>(value)];
}

}  // namespace

std::string_view name_of(TrackKind kind) {
  return pick(kind, {"thread", "engine", "counter", "async"});
}

std::string_view name_of(LogLevel level) {
  return pick(level, {"verbose", "debug", "info", "warning", "error", "fatal"});
}

std::string_view name_of(FrameStatus status) {
  return pick(status, {"ok", "missed", "dropped", "incomplete"});
}

std::string_view name_of(TaskKind kind) { return pick(kind, {"", "compute", "transfer"}); }

std::string_view name_of(StallKind kind) { return pick(kind, {"", "memory", "stream", "lock"}); }

std::string_view name_of(LossReason reason) {
  return pick(reason, {"", "buffer_full", "overwritten", "signal_handler", "too_deep", "no_buffer",
                       "damaged", "cut", "kernel_overrun", "not_reported"});
}

std::string_view name_of(WakeSource source) {
  return pick(source, {"", "thread", "interrupt", "idle"});
}

std::string_view name_of(InterruptKind kind) { return pick(kind, {"hard", "soft"}); }

std::string_view name_of(SampleKind kind) { return pick(kind, {"cpu", "blocked"}); }

std::pair<MaybeTime, MaybeTime> life_of(const Task& task) {
  MaybeTime first;
  MaybeTime last;
  for (const MaybeTime ts : {task.create_ts, task.submit_ts, task.start_ts, task.finish_ts,
                             task.wait_ts, task.done_ts, task.release_ts}) {
    if (!ts) continue;
    first = std::min(*ts, first.value_or(*ts));
    last = std::max(*ts, last.value_or(*ts));
  }
  return {first, last};
}

}  // namespace weft
