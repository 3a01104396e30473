// The frames of the page: their times, and for as many as fit, their causes and critical paths.
#pragma once

#include <map>
#include <vector>

#include "report/detail.h"
#include "report/rows.h"
#include "trace/track_work.h"

namespace weft::report {

/// Of one stream, in the verdict.
constexpr size_t kMostFindings = 20;

/// Its duration; without an end, until that of the trace.
Duration time_open(const Trace& trace, const explain::Unit& unit);

class Frames {
 public:
  explicit Frames(Model& model);

  /// Around the frames that matter most, first.
  const std::vector<Interval>& worth_detail() const { return worth_detail_; }

  // Positions in the page's table of frames, which may lack some of a great many.
  int64_t link(explain::UnitId unit) const {
    return unit ? link_to(positions_[unit.index()]) : kNone;
  }
  int64_t link(FrameId frame) const {
    return units_.source == explain::UnitSource::kFrames ? link(explain::UnitId(frame.index()))
                                                         : kNone;
  }
  /// Also where slices stand for frames.
  int64_t link(FrameId frame, TaskId task) const;
  int64_t link(const TrackWork& work) const;

  /// Over its deadline, or without one, far over what is typical; or hung.
  bool is_late(explain::UnitId unit) const { return is_late_[unit.index()]; }

  /// This takes long, and may run beside whatever only asks for links.
  void find_causes();
  /// After that, adds the tables "frames", "causes" and "steps".
  void write(Rows& rows) const;

 private:
  struct Explained {
    const explain::Stream* stream;
    explain::SlowFrame frame;
    std::vector<explain::Step> path;
    std::vector<explain::Cause> causes;
  };

  void explain_late_frames();
  void explain_other_frames();
  void explain(const explain::Stream& stream, const explain::SlowFrame& frame);
  void choose_frames();

  Model& model_;
  const explain::Units& units_;
  std::map<StringId, const explain::Stream*> streams_;
  std::vector<bool> is_late_;
  std::map<explain::UnitId, Explained> explained_;
  std::map<explain::UnitId, const explain::Drop*> drops_;
  std::vector<explain::UnitId> named_drops_;  // by the verdict
  size_t steps_ = 0;
  std::vector<Interval> worth_detail_;
  std::vector<explain::UnitId> kept_;
  std::vector<Id<Frames>> positions_;  // by unit
};

}  // namespace weft::report
