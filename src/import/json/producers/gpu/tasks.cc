#include <algorithm>
#include <tuple>

#include "import/json/producers/gpu/profile.h"

namespace weft::json::gpu {
namespace {

/// The host's calls, by correlation id.
class Calls {
 public:
  Calls(const Recording& recording, const Activities& activities) {
    const TraceBuilder& builder = recording.builder;
    for (const SliceId id : builder.table<Slice>().ids()) {
      if (activities[id.index()] != Activity::kRuntimeCall) continue;
      const Slice slice = builder[id];
      const Track track = builder[slice.track_id];
      const MaybeInt correlation = correlation_of(recording, slice);
      if (correlation && track.kind == TrackKind::kThread)
        calls_.push_back({{*correlation, track.upid, slice.ts}, id});
    }
    std::ranges::stable_sort(calls_, {}, &Call::first);
    calls_.erase(std::ranges::unique(calls_, {}, &Call::first).begin(), calls_.end());
  }

  /// Ids repeat in a file that joins several profiles, so the process's last call before the run
  /// counts. Where only one process launches work, none is given.
  SliceId launching(int64_t correlation, ProcessId process, Timestamp run_ts) const {
    if (!process) {
      const auto any = std::ranges::lower_bound(
          calls_, correlation, {}, [](const Call& call) { return std::get<0>(call.first); });
      if (any != calls_.end()) process = std::get<ProcessId>(any->first);
    }
    const auto matches = [&](const Call& call) {
      return std::get<0>(call.first) == correlation && std::get<ProcessId>(call.first) == process;
    };
    auto call =
        std::ranges::upper_bound(calls_, Key(correlation, process, run_ts), {}, &Call::first);
    if (call != calls_.begin() && matches(*std::prev(call))) --call;
    return call != calls_.end() && matches(*call) ? call->second : SliceId();
  }

 private:
  using Key = std::tuple<int64_t, ProcessId, Timestamp>;
  using Call = std::pair<Key, SliceId>;
  std::vector<Call> calls_;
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

std::vector<Launch> add_tasks(Recording& recording, const Activities& activities,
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
                  .correlation = correlation_of(recording, run)};
    const ProcessId owner = recording.tracks.owner_of(run.track_id);
    if (launch.correlation) launch.call = calls.launching(*launch.correlation, owner, run.ts);

    Task task{.kind = activities[id.index()] == Activity::kCopy ? TaskKind::kTransfer
                                                                : TaskKind::kCompute,
              .upid = owner};
    if (launch.call) {
      describe_submission(recording, launch, steps, task);
    } else {
      recording.builder.count("kineto_launch_missing");
    }
    launch.task = recording.add_task_of(id, task);
    launches.push_back(launch);
  }
  return launches;
}

}  // namespace weft::json::gpu
