#include "analysis/diff/observations.h"

#include <algorithm>
#include <array>
#include <utility>

#include "analysis/diff/thread_times.h"
#include "base/hash_map.h"
#include "base/job.h"
#include "trace/query/totals.h"

namespace weft::diff {
namespace {

constexpr Duration kLongestGap = 5 * kMicrosecond;

float to_float(Duration time) { return static_cast<float>(std::max<Duration>(time, 0)); }
float between(MaybeTime begin, MaybeTime end) {
  return begin && end ? to_float(*end - *begin) : -1;
}

Coverage losses_of_programs(const Trace& trace) {
  std::vector<Interval> spans;
  for (const Loss loss : trace.losses.rows()) {
    if (!loss.kernel_only) spans.push_back({loss.ts, loss.ts + std::max<Duration>(loss.dur, 1)});
  }
  return Coverage(std::move(spans));
}

class Observer {
 public:
  Observer(const Trace& trace, bool use_scheduler)
      : trace_(trace),
        use_scheduler_(use_scheduler),
        times_(trace, use_scheduler),
        lost_(losses_of_programs(trace)),
        tracks_(trace.tracks.size()),
        frames_of_threads_(trace.threads.size()),
        operator_times_(trace.tasks.size()) {}

  Observations run() && {
    for (const FrameId id : trace_.frames.ids()) add_frame(id);
    for (const FrameScope scope : trace_.frame_scopes.rows()) {
      tracks_[scope.track_id.index()].works_for_frames = true;
    }
    for (const SliceId id : trace_.slices.ids()) add_slice(id);
    for (TrackState& track : tracks_) close_down_to(SliceId(), track);
    for (const TaskId id : trace_.tasks.ids()) add_task(id);

    for (auto& [key, piece] : result_.pieces) {
      if (std::ranges::is_sorted(piece.instances, {}, &Instance::frame)) continue;
      std::ranges::stable_sort(piece.instances, {}, &Instance::frame);
    }
    result_.length = trace_.end - trace_.start;
    return std::move(result_);
  }

 private:
  /// Of a slice that may yet get children.
  struct Pending {
    Piece* piece = nullptr;  // none if the slice cannot be timed
    size_t instance = 0;
    Times self;
  };
  using Open = OpenSlices<Pending>::Open;

  struct TrackState {
    OpenSlices<Pending> slices;
    MaybeTime idle_since;
    bool works_for_frames = false;
  };

  Piece& piece_of(Subject subject, StringId name, StringId category, FrameId frame) {
    const StringId stream = frame ? trace_.frames[frame].stream : StringId();
    auto& known = pieces_[static_cast<size_t>(subject)][frame ? 1 : 0];
    Piece*& piece = known[{name, category, stream}];
    if (piece == nullptr) {
      PieceKey key{subject, trace_.strings[name], trace_.strings[category], {}};
      if (frame) key.stream = trace_.strings[stream];
      piece = &result_.pieces[key];
    }
    ++piece->count;
    return *piece;
  }

  bool is_whole(Interval span, FrameId frame) const {
    return lost_.within(span) == 0 && (!frame || whole_frames_[frame.index()]);
  }

  float any_runnable(Interval span) const {
    return use_scheduler_ ? to_float(times_.any_runnable_within(span)) : -1;
  }

  void add_frame(FrameId id) {
    const Frame frame = trace_.frames[id];
    const Interval span{frame.ts, frame.ts + frame.dur.value_or(0)};
    const bool ended = frame.status == FrameStatus::kOk || frame.status == FrameStatus::kMissed;
    whole_frames_.push_back(ended && lost_.within(span) == 0);
    Piece& piece = piece_of(Subject::kStream, frame.stream, {}, id);
    if (whole_frames_.back()) {
      piece.instances.push_back(
          {.frame = id, .total = to_float(*frame.dur), .total_runnable = any_runnable(span)});
    }
    if (trace_.frame_scopes.empty() && frame.dur && frame.begin_utid &&
        frame.begin_utid == frame.end_utid) {
      frames_of_threads_[frame.begin_utid.index()].push_back(id);
    }
  }

  /// For a program without frame scopes: the only frame that the thread has open.
  FrameId frame_around(ThreadId thread, Interval span) const {
    if (!thread) return {};
    const std::vector<FrameId>& ids = frames_of_threads_[thread.index()];
    const auto begin_of = [&](FrameId id) { return trace_.frames[id].ts; };
    const auto end_of = [&](FrameId id) { return begin_of(id) + *trace_.frames[id].dur; };
    const auto later = std::ranges::upper_bound(ids, span.from, {}, begin_of);
    if (later == ids.begin() || end_of(later[-1]) < span.to) return {};
    const bool overlapped = later - 1 != ids.begin() && end_of(later[-2]) > begin_of(later[-1]);
    return overlapped ? FrameId() : later[-1];
  }

  void add_slice(SliceId id) {
    stop_if_asked();
    const Slice slice = trace_.slices[id];
    const Interval span{slice.ts, slice.ts + slice.dur};
    const ThreadId thread = trace_.tracks[slice.track_id].utid;
    const FrameId frame = slice.frame_id ? slice.frame_id : frame_around(thread, span);
    const Times times = times_.within(thread, span);
    TrackState& track = tracks_[slice.track_id.index()];
    track.works_for_frames |= static_cast<bool>(frame);

    Open* parent = close_down_to(slice.parent_id, track);
    if (parent == nullptr) {
      if (thread) note_gap(track.idle_since, slice.ts, frame);
      track.idle_since = span.to;
    } else {
      if (thread)
        note_gap(std::max(parent->children.until(), trace_.slices[parent->id].ts), slice.ts, frame);
      const Interval part = parent->children.add(span);
      parent->note.self -= part.from == span.from ? times : times_.within(thread, part);
    }
    if (slice.task_id &&
        (!slice.parent_id || trace_.slices[slice.parent_id].task_id != slice.task_id)) {
      operator_times_[slice.task_id.index()] += to_float(slice.dur);
    }

    Piece& piece = piece_of(Subject::kSlice, slice.name, slice.category, frame);
    piece.on_engine |= !thread;
    piece.between_frames |= !frame && track.works_for_frames;
    const bool timed = !slice.incomplete && is_whole(span, frame);
    track.slices.open(id, {timed ? &piece : nullptr, piece.instances.size(), times});
    if (timed) piece.instances.push_back({.frame = frame, .total = to_float(slice.dur)});
  }

  void note_gap(MaybeTime since, Timestamp ts, FrameId frame) {
    if (frame) since = std::max(since.value_or(kMinTimestamp), trace_.frames[frame].ts);
    if (since && ts > *since && ts - *since < kLongestGap) {
      result_.gaps.push_back(static_cast<double>(ts - *since));
    }
  }

  Open* close_down_to(SliceId parent, TrackState& track) {
    return track.slices.close_down_to(parent, [&](const Open& open) {
      const auto& [piece, position, self] = open.note;
      if (piece == nullptr) return;
      Instance& instance = piece->instances[position];
      instance.self = to_float(self.own);
      piece->asleep_ns += to_float(self.asleep);
      piece->submits += static_cast<double>(self.submits);
      if (!use_scheduler_ || piece->on_engine) return;
      instance.wait_to_run = to_float(self.runnable);
      instance.other_wait = to_float(self.blocked);
      const Slice slice = trace_.slices[open.id];
      instance.total_runnable = any_runnable({slice.ts, slice.ts + slice.dur});
    });
  }

  void add_task(TaskId id) {
    const Task task = trace_.tasks[id];
    Piece& piece = piece_of(Subject::kTask, task.name, {}, task.frame_id);
    piece.on_engine = true;
    if (!task.start_ts || !task.finish_ts ||
        !is_whole({*task.start_ts, *task.finish_ts}, task.frame_id)) {
      return;
    }
    const float total = between(task.start_ts, task.finish_ts);
    piece.instances.push_back({task.frame_id, std::max(total - operator_times_[id.index()], 0.0F),
                               total, between(task.submit_ts, task.start_ts),
                               between(task.finish_ts, task.done_ts),
                               any_runnable({*task.start_ts, *task.finish_ts})});
  }

  const Trace& trace_;
  bool use_scheduler_;
  ThreadTimes times_;
  Coverage lost_;
  std::vector<TrackState> tracks_;
  std::vector<bool> whole_frames_;
  std::vector<std::vector<FrameId>> frames_of_threads_;
  std::vector<float> operator_times_;  // of each task
  /// By subject; by whether it is in a frame; and by name, category and stream.
  std::array<std::array<HashMap<std::array<StringId, 3>, Piece*>, 2>, 3> pieces_;
  Observations result_;
};

}  // namespace

Observations observe(const Trace& trace, bool use_scheduler) {
  return Observer(trace, use_scheduler).run();
}

}  // namespace weft::diff
