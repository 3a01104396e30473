// The operator statistics of Qualcomm's Cloud AI 100, as qaic-opstats writes them.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "base/text.h"
#include "import/common/limits.h"
#include "import/json/decimal.h"
#include "import/json/producers/producer.h"
#include "import/json/producers/qaic_tracks.h"

namespace weft::json {
namespace qaic {
namespace {

bool is_wait(std::string_view name) { return name.starts_with("sync "); }
bool is_barrier(std::string_view name) { return name == "barrier" || name.starts_with("barrier "); }

bool wrote(const Recording& recording) {
  const TraceBuilder& builder = recording.builder;
  return builder.find_text("oc") && (builder.find_text("opKind") || builder.find_text("opName") ||
                                     builder.find_text("opSyncDurUs"));
}

/// A wait's `dur` is 0, and its true length an argument.
void lengthen_wait(Recording& recording, SliceId id) {
  const Slice slice = recording.builder[id];
  const ArgValue* value = recording.arg(slice.arg_set_id, "opSyncDurUs");
  if (value == nullptr) return;
  const MaybeInt dur = microseconds_to_ns(std::visit(
      [&]<typename Value>(Value held) {
        if constexpr (std::is_same_v<Value, StringId>) {
          return std::string(trim(recording.text_of(held)));
        } else {
          return fmt::format("{}", held);
        }
      },
      *value));
  if (!dur || *dur < 0 || !limits::is_valid_time(slice.ts + *dur)) return;
  recording.builder.at<&Slice::dur>(id) = *dur;
  recording.builder.count("qaic_wait");
}

/// The work on the engines, each piece a task.
class Operators {
 public:
  explicit Operators(Recording& recording) : recording_(recording), builder_(recording.builder) {}

  void add(SliceId id) {
    const Slice slice = builder_[id];
    const std::string_view name = recording_.text_arg(slice.arg_set_id, "opName");
    const std::string_view written_kind = recording_.text_arg(slice.arg_set_id, "opKind");
    const std::string_view kind = trim(written_kind);
    if (kind != written_kind) {
      builder_.at<&Slice::arg_set_id>(id) =
          recording_.with_arg(slice.arg_set_id, "opKind", recording_.text(kind));
    }
    const DraftTrack& engine = recording_.tracks[slice.track_id];
    const bool moves_data = is_link(recording_, engine) ||
                            recording_.text_of(engine.name).find("DMA") != std::string_view::npos;
    recording_.add_task_of(id, {.name = name.empty() ? StringId() : recording_.text(name),
                                .kind = moves_data ? TaskKind::kTransfer : TaskKind::kCompute});
    if (const MaybeInt oc = recording_.integer_arg(slice.arg_set_id, "oc")) {
      instances_[{slice.track_id, *oc}].emplace(slice.ts, id);
    }
  }

  /// That which `args` names. It runs once in each inference, so this is the run nearest to `ts`.
  SliceId find(TrackId engine, ArgSetId args, Timestamp ts) const {
    const auto found = instances_.find({engine, *recording_.integer_arg(args, "oc")});
    if (found == instances_.end()) return {};
    const auto next = found->second.lower_bound(ts);
    if (next == found->second.begin()) return next->second;
    const SliceId earlier = std::prev(next)->second;
    const Timestamp end = builder_[earlier].ts + builder_[earlier].dur;
    return next == found->second.end() || ts - end < next->first - ts ? earlier : next->second;
  }

 private:
  Recording& recording_;
  TraceBuilder& builder_;
  std::map<std::pair<TrackId, int64_t>, std::map<Timestamp, SliceId>> instances_;
};

/// Ids are reused between cards, so only the file's order pairs them.
void bind_flows(Recording& recording, const Operators& operators) {
  TraceBuilder& builder = recording.builder;
  std::unordered_map<uint64_t, const FlowEvent*> pending;
  uint64_t keys = 0;
  for (FlowEvent& flow : recording.flows) {
    FlowStep& step = flow.step;
    if (step.track) step.slice = operators.find(step.track, flow.args, step.ts);
    const FlowEvent*& start = pending[flow.id_key];
    if (step.role == FlowStep::Role::kStart) start = &flow;
    step.key = flow.nameless_key = start != nullptr && start != &flow ? start->step.key : ++keys;
    if (step.role != FlowStep::Role::kEnd || start == nullptr) continue;

    const auto task_of = [&](SliceId id) { return id ? builder[id].task_id : TaskId(); };
    const TaskDep link{task_of(step.slice), task_of(start->step.slice)};
    const bool carries_data = recording.text_of(start->category) == "true";
    if (carries_data && link.task_id && link.after_task_id && link.task_id != link.after_task_id) {
      builder.add(link);
    }
    start = nullptr;
  }
}

/// Waits and barriers are no work, so they get a track beside their engine's.
void move_off_engine(Recording& recording, SliceId id) {
  TrackId& track = recording.builder.at<&Slice::track_id>(id);
  const DraftTrack engine = recording.tracks[track];
  track = recording.tracks.keyed(fmt::format("waits of {}", track.index()), [&] {
    return DraftTrack{
        .kind = TrackKind::kAsync,
        .name = recording.text(fmt::format("{} {} waits", recording.text_of(engine.device),
                                           recording.text_of(engine.name)))};
  });
}

void arrange(Recording& recording) {
  find_engines(recording);
  TraceBuilder& builder = recording.builder;
  Operators operators(recording);
  std::vector<SliceId> waits;
  for (const SliceId id : builder.table<Slice>().ids()) {
    const Slice slice = builder[id];
    if (recording.tracks[slice.track_id].kind != TrackKind::kEngine) continue;
    if (is_wait(builder[slice.name])) {
      waits.push_back(id);
    } else if (is_barrier(builder[slice.name])) {
      move_off_engine(recording, id);
    } else {
      operators.add(id);
    }
  }
  for (const SliceId id : waits) {
    lengthen_wait(recording, id);
    const Slice wait = builder[id];
    if (const SliceId work = operators.find(wait.track_id, wait.arg_set_id, wait.ts + wait.dur)) {
      // The wait may end a little after the work begins.
      const Duration dur = std::min(wait.dur, builder[work].ts - wait.ts);
      if (dur > 0) builder.add(Stall{wait.ts, dur, {}, builder[work].task_id, StallKind::kLock});
    }
    move_off_engine(recording, id);
  }
  bind_flows(recording, operators);
}

/// An inference lasts as long as any core executes it.
void add_inferences(Recording& recording) {
  TraceBuilder& builder = recording.builder;
  FrameId last;
  for (const Slice span : builder.table<Slice>().rows()) {
    if (!is_execution_track(recording, span.track_id)) continue;
    if (last && span.ts < builder[last].ts + *builder[last].dur) {
      builder.at<&Frame::dur>(last) =
          std::max(*builder[last].dur, span.ts + span.dur - builder[last].ts);
    } else {
      last = builder.add(Frame{recording.text("inference"),
                               static_cast<int64_t>(builder.table<Frame>().size()), span.ts,
                               span.dur});
      builder.count("qaic_inference");
    }
  }
}

/// A network is compiled into one program an engine, so each operator is handed over as its
/// inference begins, and then waits for the one before it.
void rebuild(Recording& recording) {
  add_inferences(recording);
  TraceBuilder& builder = recording.builder;
  const auto starts = builder.table<Frame>().column<&Frame::ts>();
  std::vector<TaskId> last_on_engine(builder.table<Track>().size());
  std::vector<TrackId> engines(builder.table<Task>().size());
  for (const Slice slice : builder.table<Slice>().rows()) {
    if (!slice.task_id) continue;
    engines[slice.task_id.index()] = slice.track_id;
    const auto begun =
        static_cast<size_t>(std::ranges::upper_bound(starts, slice.ts) - starts.begin());
    if (begun == 0) continue;
    const FrameId frame(begun - 1);
    builder.at<&Task::frame_id>(slice.task_id) = frame;
    builder.at<&Task::submit_ts>(slice.task_id) = builder[frame].ts;
    const TaskId before = std::exchange(last_on_engine[slice.track_id.index()], slice.task_id);
    if (before && builder[before].frame_id == frame) builder.add(TaskDep{slice.task_id, before});
  }
  for (const Id<Stall> id : builder.table<Stall>().ids()) {
    builder.at<&Stall::track_id>(id) = engines[builder[id].task_id.index()];
  }
}

}  // namespace
}  // namespace qaic

const Producer kQaicOpstats{qaic::wrote, qaic::arrange, qaic::rebuild};

}  // namespace weft::json
