#include <algorithm>
#include <span>

#include "import/json/producers/kineto.h"

namespace weft::json::kineto {
namespace {

/// The host's calls, by correlation id.
class Calls {
 public:
  Calls(const Recording& recording, const std::vector<Activity>& activities) {
    const TraceBuilder& builder = recording.builder;
    for (const SliceId id : builder.table<Slice>().ids()) {
      const Slice slice = builder[id];
      if (activities[id.index()] != Activity::kRuntimeCall) continue;
      const MaybeInt correlation = recording.integer_arg(slice.arg_set_id, "correlation");
      if (correlation && builder[slice.track_id].kind == TrackKind::kThread) {
        calls_.push_back({{*correlation, slice.ts}, id});
      }
    }
    std::ranges::stable_sort(calls_, {}, &Call::first);
    calls_.erase(std::ranges::unique(calls_, {}, &Call::first).begin(), calls_.end());
  }

  /// Ids repeat in a file that joins several processes, so the last call before the run counts.
  SliceId launching(int64_t correlation, Timestamp run_ts) const {
    auto call = std::ranges::upper_bound(calls_, std::pair(correlation, run_ts), {}, &Call::first);
    if (call != calls_.begin() && std::prev(call)->first.first == correlation) --call;
    return call != calls_.end() && call->first.first == correlation ? call->second : SliceId();
  }

 private:
  using Call = std::pair<std::pair<int64_t, Timestamp>, SliceId>;
  std::vector<Call> calls_;
};

/// Makes a dependency of each wait of one stream for another.
class StreamWaits {
 public:
  StreamWaits(Recording& recording, std::span<const Launch> launches) : recording_(recording) {
    for (const Launch& launch : launches) {
      if (!launch.stream) continue;
      const Slice run = recording.builder[launch.run];
      by_start_[*launch.stream].emplace_back(run.ts, launch.task);
      if (launch.correlation)
        by_call_[*launch.stream].emplace_back(*launch.correlation, launch.task);
    }
    for (auto& [stream, queue] : by_call_) std::ranges::sort(queue);
  }

  void add(const Slice& wait) {
    const auto arg = [&](std::string_view key) {
      return recording_.integer_arg(wait.arg_set_id, key);
    };
    const MaybeInt stream = arg("stream");
    const MaybeInt awaited = arg("wait_on_stream");
    if (!stream || !awaited || stream == awaited) return;
    // CUDA's slice shows when the wait was asked for, and MTIA's when it happened.
    if (const MaybeInt record = arg("wait_on_cuda_event_record_corr_id")) {
      link(by_call_[*stream], arg("correlation").value_or(INT64_MAX), by_call_[*awaited], *record);
    } else if (!arg("context")) {
      link(by_start_[*stream], wait.ts + wait.dur, by_start_[*awaited], wait.ts + wait.dur);
    }
  }

 private:
  template <typename Key>
  using Queue = std::vector<std::pair<Key, TaskId>>;  // in order

  template <typename Key>
  void link(const Queue<Key>& waiting, Key from, const Queue<Key>& awaited, Key before) {
    const auto next = std::ranges::lower_bound(waiting, std::pair(from, TaskId(0)));
    const auto beyond = std::ranges::lower_bound(awaited, std::pair(before, TaskId(0)));
    if (next == waiting.end() || beyond == awaited.begin()) return;
    recording_.builder.add(TaskDep{next->second, std::prev(beyond)->second});
    recording_.builder.count("kineto_stream_wait");
  }

  Recording& recording_;
  std::map<int64_t, Queue<Timestamp>> by_start_;
  std::map<int64_t, Queue<int64_t>> by_call_;
};

void describe_submission(Recording& recording, const Launch& launch, const Steps& steps,
                         Task& task) {
  const TraceBuilder& builder = recording.builder;
  const Slice call = builder[launch.call];
  const Track thread = builder[call.track_id];
  const Timestamp start = builder[launch.run].ts;
  if (start < call.ts) recording.builder.count("kineto_run_before_launch");
  task.submit_ts = std::min(call.ts, start);
  task.submit_utid = thread.utid;
  task.upid = thread.upid;
  task.frame_id = steps.at(thread.upid, call.ts);
}

}  // namespace

std::vector<Launch> add_tasks(Recording& recording, const std::vector<Activity>& activities,
                              const Steps& steps) {
  const TraceBuilder& builder = recording.builder;
  const Calls calls(recording, activities);
  std::vector<Launch> launches;
  for (const SliceId id : builder.table<Slice>().ids()) {
    const Slice run = builder[id];
    // An inferred slice has no time of its own.
    if (builder[run.track_id].kind != TrackKind::kEngine ||
        recording.arg(run.arg_set_id, "inferred") != nullptr) {
      continue;
    }
    Launch launch{.run = id,
                  .stream = recording.integer_arg(run.arg_set_id, "stream"),
                  .correlation = recording.integer_arg(run.arg_set_id, "correlation")};
    if (launch.correlation) launch.call = calls.launching(*launch.correlation, run.ts);

    Task task{.kind = activities[id.index()] == Activity::kCopy ? TaskKind::kTransfer
                                                                : TaskKind::kCompute};
    if (launch.call) {
      describe_submission(recording, launch, steps, task);
    } else {
      recording.builder.count("kineto_launch_missing");
    }
    launch.task = recording.add_task_of(id, task);
    launches.push_back(launch);
  }

  StreamWaits waits(recording, launches);
  for (const SliceId id : builder.table<Slice>().ids()) {
    if (activities[id.index()] == Activity::kDeviceWait) waits.add(builder[id]);
  }
  return launches;
}

}  // namespace weft::json::kineto
