#pragma once

#include <span>
#include <vector>

#include "trace/track_work.h"

namespace weft::report {

/// A slice; or beyond the last of those, a task run that is no slice too.
using WorkId = SliceId;

/// What `for_each_work` gave, by number. There may be millions, so a slice takes only a byte here.
class Works {
 public:
  struct Mark {
    TrackWork::Kind kind : 2;
    bool incomplete : 1;
    bool is_in_full : 1;
  };

  explicit Works(const Trace& trace)
      : slices_(trace.slices), marks_(slices_.size()), has_target_(trace.tracks.size()) {}

  WorkId add(const TrackWork& work) {
    const WorkId id = work.slice ? work.slice : WorkId(marks_.size());
    if (!work.slice) {
      marks_.emplace_back();
      lone_runs_.push_back(work);
    }
    marks_[id.index()] = Mark{work.kind, work.incomplete, true};
    if (work.kind == TrackWork::Kind::kRun) runs_.push_back(id);
    if (work.kind == TrackWork::Kind::kTarget) has_target_[work.track.index()] = true;
    return id;
  }
  void put_outside_detail(WorkId id) { marks_[id.index()].is_in_full = false; }

  [[gnu::always_inline]] TrackWork operator[](WorkId id) const {
    if (id.index() >= slices_.size()) return lone_runs_[id.index() - slices_.size()];
    const Mark mark = marks_[id.index()];
    const Slice slice = slices_[id];
    return {mark.kind,      slice.ts,       slice.dur,     slice.name, slice.category,
            slice.track_id, slice.frame_id, slice.task_id, id,         slice.arg_set_id,
            mark.incomplete};
  }
  /// Whether the plots can take it from the timeline.
  bool is_in_full(WorkId id) const { return marks_[id.index()].is_in_full; }
  /// By id, for those who fetch ahead.
  std::span<const Mark> marks() const { return marks_; }
  /// Slices or not, in order of time.
  std::span<const WorkId> runs() const { return runs_; }
  /// Whether the engine has slices for being busy, and so needs no series of its runs.
  bool has_target(TrackId engine) const { return has_target_[engine.index()]; }

 private:
  const Table<Slice>& slices_;
  std::vector<Mark> marks_;
  std::vector<TrackWork> lone_runs_;
  std::vector<WorkId> runs_;
  std::vector<bool> has_target_;
};

}  // namespace weft::report
