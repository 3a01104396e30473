#include <algorithm>

#include "import/json/producers/gpu/profile.h"

namespace weft::json::gpu {
namespace {

/// A kernel that waited for an event starts within this time of it.
constexpr Duration kStreamReaction = 25 * kMicrosecond;
/// A kernel on a free stream starts within this time of its launch, unless it waits for something.
constexpr Duration kLaunchLatency = 100 * kMicrosecond;

/// The waits that the device recorded.
class StatedWaits {
 public:
  StatedWaits(Recording& recording, std::span<const Launch> launches) : recording_(recording) {
    for (const Launch& launch : launches) {
      if (!launch.stream) continue;
      const Slice run = recording.builder[launch.run];
      const Stream stream = stream_of(run, *launch.stream);
      by_start_[stream].emplace_back(run.ts, launch.task);
      if (launch.correlation) by_call_[stream].emplace_back(*launch.correlation, launch.task);
    }
    for (auto& [stream, queue] : by_call_) std::ranges::sort(queue);
  }

  void add(const Slice& wait) {
    const auto arg = [&](std::string_view key) {
      return recording_.integer_arg(wait.arg_set_id, key);
    };
    if (!arg("stream") || !arg("wait_on_stream") || arg("stream") == arg("wait_on_stream")) return;
    const Stream stream = stream_of(wait, *arg("stream"));
    const Stream awaited = stream_of(wait, *arg("wait_on_stream"));
    // CUDA's slice shows when the wait was asked for, and MTIA's when it happened.
    if (const MaybeInt record = arg("wait_on_cuda_event_record_corr_id")) {
      link(by_call_[stream], arg("correlation").value_or(INT64_MAX), by_call_[awaited], *record);
    } else if (!arg("context")) {
      link(by_start_[stream], wait.ts + wait.dur, by_start_[awaited], wait.ts + wait.dur);
    }
  }

 private:
  using Stream = std::pair<ProcessId, int64_t>;
  template <typename Key>
  using Queue = std::vector<std::pair<Key, TaskId>>;  // in order

  Stream stream_of(const Slice& slice, int64_t number) const {
    return {recording_.tracks.owner_of(slice.track_id), number};
  }

  template <typename Key>
  void link(const Queue<Key>& waiting, Key from, const Queue<Key>& awaited, Key before) {
    const auto next = std::ranges::lower_bound(waiting, std::pair(from, TaskId(0)));
    const auto beyond = std::ranges::lower_bound(awaited, std::pair(before, TaskId(0)));
    if (next == waiting.end() || beyond == awaited.begin()) return;
    recording_.builder.add(TaskDep{next->second, std::prev(beyond)->second});
    recording_.builder.count("kineto_stream_wait");
  }

  Recording& recording_;
  std::map<Stream, Queue<Timestamp>> by_start_;
  std::map<Stream, Queue<int64_t>> by_call_;
};

/// Most profiles do not record a stream's waits. A task that stood ready on a free stream, and
/// started just as an earlier launch of its process finished on another, waited for that one.
void infer_stream_waits(TraceBuilder& builder, std::span<const Launch> launches) {
  std::vector<bool> has_dependency(builder.table<Task>().size());
  for (const TaskDep link : builder.table<TaskDep>().rows())
    has_dependency[link.task_id.index()] = true;

  // By process, the task that each finish ends.
  std::map<std::pair<ProcessId, Timestamp>, TaskId> finishes;
  std::map<TrackId, Timestamp> free_since;
  for (const Launch& launch : launches) {
    const Slice run = builder[launch.run];
    const Task task = builder[launch.task];
    Timestamp& free = free_since.try_emplace(run.track_id, kMinTimestamp).first->second;
    const Timestamp ready = std::max(free, task.submit_ts.value_or(run.ts));
    free = std::max(free, run.ts + run.dur);
    if (!task.submit_ts) continue;
    if (run.ts - ready > kLaunchLatency && !has_dependency[launch.task.index()]) {
      const auto first = finishes.lower_bound({task.upid, run.ts - kStreamReaction});
      const auto beyond = finishes.upper_bound({task.upid, run.ts});
      if (first != beyond && *builder[std::prev(beyond)->second].submit_ts <= *task.submit_ts) {
        builder.add(TaskDep{launch.task, std::prev(beyond)->second});
        builder.count("stream_wait_inferred");
      }
    }
    finishes[{task.upid, run.ts + run.dur}] = launch.task;
  }
}

}  // namespace

void add_stream_waits(Recording& recording, const Activities& activities,
                      std::span<const Launch> launches) {
  StatedWaits waits(recording, launches);
  for (const SliceId id : recording.builder.table<Slice>().ids()) {
    if (activities[id.index()] == Activity::kDeviceWait) waits.add(recording.builder[id]);
  }
  infer_stream_waits(recording.builder, launches);
}

}  // namespace weft::json::gpu
