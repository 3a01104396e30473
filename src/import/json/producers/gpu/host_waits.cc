// A profile does not say which work a call waited for. That follows from the kind of call, and from
// what finished during it.
#include <algorithm>
#include <array>
#include <span>

#include "base/text.h"
#include "import/common/limits.h"
#include "import/json/producers/gpu/profile.h"

namespace weft::json::gpu {
namespace {

/// The device's times are converted to the host's, about this well.
constexpr Duration kClockSlack = 10 * kMicrosecond;
/// A driver queues about a thousand commands, and not every one is a task.
constexpr size_t kFullQueue = 500;
/// A launch takes a few microseconds.
constexpr Duration kBlockedLaunch = 20 * kMicrosecond;

/// These wait for the whole device, and then do work of their own.
bool frees_memory(std::string_view name) {
  return name == "cudaFree" || name == "cudaFreeHost" || name == "hipFree" || name == "hipHostFree";
}

class Waits {
 public:
  Waits(Recording& recording, std::span<const Launch> launches)
      : recording_(recording), builder_(recording.builder) {
    for (const Launch& launch : launches) by_finish_.push_back(&launch);
    std::ranges::stable_sort(by_finish_, {},
                             [&](const Launch* launch) { return end_of(launch->run); });
  }

  /// A copy from or to pageable memory returns only when it is done, even an "Async" one.
  void add_blocking_copies() {
    for (const Launch* launch : by_finish_) {
      if (!launch->call || builder_[launch->task].kind != TaskKind::kTransfer) continue;
      const Slice call = builder_[launch->call];
      if (end_of(launch->run) > end_of(launch->call) || end_of(launch->run) < call.ts) continue;
      if (to_lower(builder_[call.name]).find("memcpy") == std::string::npos) continue;
      wait_until_done(*launch, launch->call, "kineto_blocking_copy");
    }
  }

  /// A host that runs far ahead fills the queue, and then each launch waits for a task to leave it.
  /// Otherwise it would look as if the launches themselves had become slow.
  void add_blocked_launches() {
    std::map<TrackId, std::vector<const Launch*>> engines;
    for (const Launch* launch : by_finish_) {
      engines[builder_[launch->run].track_id].push_back(launch);
    }
    for (const auto& [engine, queue] : engines) {
      const auto finish = [&](const Launch* launch) { return end_of(launch->run); };
      for (size_t position = kFullQueue; position < queue.size(); ++position) {
        const SliceId call = queue[position]->call;
        if (!call || builder_[call].dur < kBlockedLaunch) continue;
        // The later tasks of a graph's launch were not in the queue during it.
        if (queue[position - 1]->call == call) continue;
        const auto finished = static_cast<size_t>(
            std::ranges::upper_bound(queue, end_of(call), {}, finish) - queue.begin());
        if (finished == 0 || finished + kFullQueue > position) continue;
        const Launch& awaited = *queue[finished - 1];
        if (finish(&awaited) <= builder_[call].ts) continue;
        // A path through the step's own task would put all the host's work down to the queue.
        const FrameId step = builder_[awaited.task].frame_id;
        if (step && step == builder_[queue[position]->task].frame_id) continue;
        wait_until_done(awaited, call, "kineto_blocked_launch");
      }
    }
  }

  void add_synchronisations(const Activities& activities) {
    std::vector<SliceId> calls;
    std::map<std::pair<ProcessId, int64_t>, MaybeInt> streams;  // by owner and correlation id
    for (const SliceId id : builder_.table<Slice>().ids()) {
      const Slice slice = builder_[id];
      const std::string_view name = builder_[slice.name];
      if (activities[id.index()] == Activity::kDeviceWait && name == "Stream Sync") {
        streams[{recording_.tracks.owner_of(slice.track_id), *arg(id, "correlation")}] =
            arg(id, "stream");
      } else if (activities[id.index()] == Activity::kRuntimeCall &&
                 (is_synchronising(name) || frees_memory(name)) &&
                 builder_[slice.track_id].kind == TrackKind::kThread) {
        calls.push_back(id);
      }
    }
    std::ranges::stable_sort(calls, {}, [&](SliceId call) { return end_of(call); });

    std::map<ProcessId, Finished> finished;
    auto next = by_finish_.begin();
    for (const SliceId call : calls) {
      for (; next != by_finish_.end() && end_of((*next)->run) - kClockSlack <= end_of(call);
           ++next) {
        finished[builder_[(*next)->task].upid][*(*next)->stream].push_back(*next);
      }
      const ProcessId process = builder_[builder_[call].track_id].upid;
      MaybeInt stream = arg(call, "stream_id");
      for (const ProcessId owner : {process, ProcessId()}) {
        if (!stream) stream = streams[{owner, *arg(call, "correlation")}];
      }
      synchronise(call, stream, finished[process]);
    }
  }

 private:
  /// Tasks that no call has waited for yet, by stream.
  using Finished = std::map<int64_t, std::vector<const Launch*>>;

  /// The call waited for all that was launched before it and had finished when it returned, in its
  /// stream if that is known. Only the last of those made it return.
  void synchronise(SliceId call, MaybeInt stream, Finished& finished) {
    const auto [first, beyond] =
        stream ? finished.equal_range(*stream) : std::pair(finished.begin(), finished.end());
    // A framework's wait, unlike the driver's, is also for what its other threads have yet to
    // launch.
    const Slice slice = builder_[call];
    const Timestamp launched_by = correlation_of(recording_, slice) ? slice.ts : end_of(call);
    const Launch* last = nullptr;
    std::vector<const Launch*> awaited;
    for (auto queue = first; queue != beyond; ++queue) {
      for (const Launch* launch : queue->second) {
        const Task task = builder_[launch->task];
        if (task.wait_ts || task.submit_ts.value_or(kMinTimestamp) > launched_by) continue;
        awaited.push_back(launch);
        if (last == nullptr || end_of(launch->run) >= end_of(last->run)) last = launch;
      }
    }
    const bool has_own_work = frees_memory(builder_[slice.name]);
    finished.erase(first, beyond);
    if (last == nullptr || (has_own_work && end_of(last->run) <= slice.ts)) return;
    wait_until_done(*last, call, "kineto_synchronisation");
    if (has_own_work) builder_.at<&Task::done_ts>(last->task) = end_of(last->run);
    for (const Launch* launch : awaited) begin_wait(launch->task, call);
  }

  void begin_wait(TaskId task, SliceId call) {
    const Slice slice = builder_[call];
    builder_.at<&Task::wait_ts>(task) = slice.ts;
    builder_.at<&Task::wait_utid>(task) = builder_[slice.track_id].utid;
  }

  void wait_until_done(const Launch& launch, SliceId call, Repair stat) {
    const TaskId task = launch.task;
    if (builder_[task].wait_ts) return;
    begin_wait(task, call);
    builder_.at<&Task::done_ts>(task) = std::max(end_of(call), end_of(launch.run));
    builder_.at<&Task::done_utid>(task) = builder_[task].wait_utid;
    builder_.at<&Task::arg_set_id>(task) = recording_.marked_inferred(builder_[task].arg_set_id);
    builder_.count(stat);
  }

  Timestamp end_of(SliceId id) const { return builder_[id].ts + builder_[id].dur; }
  MaybeInt arg(SliceId id, std::string_view key) const {
    return recording_.integer_arg(builder_[id].arg_set_id, key);
  }

  Recording& recording_;
  TraceBuilder& builder_;
  std::vector<const Launch*> by_finish_;
};

}  // namespace

/// cudaStreamSynchronize, hipEventSynchronize, zeEventHostSynchronize, urQueueFinish, and XLA's.
bool is_synchronising(std::string_view name) {
  return name.find("ynchronize") != std::string_view::npos ||
         std::ranges::any_of(
             std::array{"QueueFinish", "EventWait", "EventsWait", "block_until_ready",
                        "BlockUntilReady", "BlockHostUntilDone", "Buffer::Await"},
             [&](std::string_view end) { return name.ends_with(end); });
}

void add_host_waits(Recording& recording, const Activities& activities,
                    std::span<const Launch> launches) {
  Waits waits(recording, launches);
  waits.add_blocking_copies();
  waits.add_blocked_launches();
  waits.add_synchronisations(activities);
}

}  // namespace weft::json::gpu
