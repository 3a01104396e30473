// The profile that ONNX Runtime writes when a session has profiling on.
#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <map>
#include <utility>
#include <vector>

#include "import/json/producers/producer.h"

namespace weft::json {
namespace {

constexpr std::string_view kRunName = "model_run";

bool wrote(const Recording& recording) {
  const TraceBuilder& builder = recording.builder;
  return (recording.has_slice_in("Session") &&
          (builder.find_text(kRunName) || builder.find_text("session_initialization"))) ||
         (recording.has_slice_in("Node") && builder.find_text("op_name"));
}

/// A GPU provider's kernels come on a made-up thread, with their stream as an argument.
void arrange(Recording& recording) {
  TraceBuilder& builder = recording.builder;
  for (const SliceId id : builder.table<Slice>().ids()) {
    const Slice slice = builder[id];
    if (builder[slice.category] != "Kernel") continue;
    const std::string stream =
        fmt::format("stream {}", recording.integer_arg(slice.arg_set_id, "stream").value_or(0));
    builder.at<&Slice::track_id>(id) = recording.tracks.keyed(stream, [&] {
      return DraftTrack{.kind = TrackKind::kEngine,
                        .name = recording.text(stream),
                        .device = recording.text("GPU")};
    });
  }
}

/// Goes through the slices in order of time.
class Runs {
 public:
  explicit Runs(Recording& recording) : recording_(recording), builder_(recording.builder) {}

  void take(SliceId id) {
    const Slice slice = builder_[id];
    const Track track = builder_[slice.track_id];
    open_.erase(open_.begin(), open_.upper_bound(slice.ts));
    if (slice.parent_id) builder_.at<&Slice::frame_id>(id) = builder_[slice.parent_id].frame_id;
    if (track.kind == TrackKind::kEngine) return add_kernel(id);
    if (track.kind != TrackKind::kThread) return;
    if (builder_[slice.name] == kRunName) return add_run(id, track.utid);
    if (builder_[slice.category] == "Node") add_operator(id);
  }

  void finish() {
    for (Caller& caller : callers_) hand_back(caller);
  }

 private:
  static constexpr Timestamp kNever = kMinTimestamp;

  /// The thread that called a run.
  struct Caller {
    Id<FrameScope> scope;  // its latest
    Timestamp busy_until;
    Timestamp idle_since;
    /// Of the pool's nodes that outlast its own.
    Timestamp awaited_end = kNever;
  };

  void add_run(SliceId id, ThreadId thread) {
    const Slice slice = builder_[id];
    const FrameId frame =
        builder_.add(Frame{.stream = slice.name,
                           .number = static_cast<int64_t>(builder_.table<Frame>().size()),
                           .ts = slice.ts,
                           .dur = slice.incomplete ? MaybeInt() : slice.dur,
                           .begin_utid = thread,
                           .end_utid = thread});
    const Id<FrameScope> scope =
        builder_.add(FrameScope{slice.ts, slice.dur, slice.track_id, frame});
    builder_.at<&Slice::frame_id>(id) = frame;
    open_.emplace(slice.ts + slice.dur, frame);
    callers_.push_back({.scope = scope, .busy_until = slice.ts});
  }

  void add_operator(SliceId id) {
    const Slice slice = builder_[id];
    // The fences around a node have its op_name too.
    if (!builder_[slice.name].ends_with("_kernel_time")) return;
    // Weft's own recordings of the runtime call it op_type, and its checks look for that.
    if (const ArgValue* type = recording_.arg(slice.arg_set_id, "op_name")) {
      builder_.at<&Slice::arg_set_id>(id) = recording_.with_arg(slice.arg_set_id, "op_type", *type);
    }
    // The parallel executor runs nodes on a pool's threads.
    const FrameId run = only_open_run();
    if (!run) return;
    Caller& caller = callers_[run.index()];
    const Timestamp end = slice.ts + slice.dur;
    if (builder_[run].begin_utid == builder_[slice.track_id].utid) {
      caller.busy_until = std::max(caller.busy_until, end);
      // It took up a node of its own, and so had not been waiting.
      if (caller.awaited_end > slice.ts) caller.awaited_end = kNever;
      hand_back(caller);
    } else if (!slice.parent_id) {
      builder_.add(FrameScope{slice.ts, slice.dur, slice.track_id, run});
      builder_.count("onnx_pool_operator");
      if (caller.awaited_end <= slice.ts) hand_back(caller);
      if (end > std::max(caller.busy_until, caller.awaited_end)) {
        if (caller.awaited_end == kNever) caller.idle_since = std::max(caller.busy_until, slice.ts);
        caller.awaited_end = end;
      }
    }
  }

  /// Leaves the time in which the caller only waited for the pool out of its scope, so that the
  /// frame's path goes through the pool.
  void hand_back(Caller& caller) {
    const Timestamp resumed = std::exchange(caller.awaited_end, kNever);
    const FrameScope scope = builder_[caller.scope];
    const Timestamp end = scope.ts + scope.dur;
    if (resumed == kNever || resumed > end) return;
    builder_.at<&FrameScope::dur>(caller.scope) = caller.idle_since - scope.ts;
    caller.scope = builder_.add(FrameScope{resumed, end - resumed, scope.track_id, scope.frame_id});
  }

  void add_kernel(SliceId id) {
    const bool is_copy = builder_[builder_[id].name].starts_with("Memcpy");
    recording_.add_task_of(id, {.kind = is_copy ? TaskKind::kTransfer : TaskKind::kCompute,
                                .frame_id = only_open_run()});
  }

  /// Where runs overlap, nothing tells which of them another thread or a device serves.
  FrameId only_open_run() const { return open_.size() == 1 ? open_.begin()->second : FrameId(); }

  Recording& recording_;
  TraceBuilder& builder_;
  std::multimap<Timestamp, FrameId> open_;  // by end
  std::vector<Caller> callers_;             // by frame
};

void rebuild(Recording& recording) {
  Runs runs(recording);
  for (const SliceId id : recording.builder.table<Slice>().ids()) runs.take(id);
  runs.finish();
}

}  // namespace

const Producer kOnnxRuntime{wrote, arrange, rebuild};

}  // namespace weft::json
