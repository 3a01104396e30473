#include "report/frame_causes.h"

#include "analysis/explain/report/cause_words.h"
#include "analysis/explain/report/function_words.h"
#include "analysis/explain/report/stream_words.h"
#include "analysis/explain/report/words.h"

namespace weft::report {
namespace {

bool is_on_a_device(explain::Kind kind) {
  using enum explain::Kind;
  return kind == kDevice || kind == kTransfer || kind == kStall || kind == kQueue ||
         kind == kDispatch;
}

}  // namespace

FrameCauses::Entry FrameCauses::add(const explain::Stream& stream, const explain::SlowFrame& frame,
                                    std::span<const explain::Cause> causes,
                                    std::span<const explain::Step> path) {
  const explain::Explanation& explanation = model_.explanation;
  const explain::StreamWords words(explanation, stream);
  const auto kind_of = [&](const explain::Activity& activity) {
    return model_.text(name_of(activity.kind)).index();
  };
  const auto culprit_of = [&](const explain::Activity& activity) {
    return model_.text(explain::culprit_of(model_.trace, activity)).index();
  };

  for (const explain::Cause& cause : causes) {
    // The evidence says "ran longer", which is untrue of what took its usual time.
    std::string evidence = cause.excess > cause.dur / 10
                               ? evidence_of(explanation, cause)
                               : label(explain::culprit_of(model_.trace, cause.activity));
    evidence += words.origin_note(frame, cause);
    if (const std::string note = function_note(explanation.index(), cause); !note.empty())
      evidence += ": " + note;
    causes_.push_back({kind_of(cause.activity), culprit_of(cause.activity),
                       model_.text(evidence).index(), cause.dur, cause.excess,
                       cause.origin == frame.unit ? kNone : frames_.link(cause.origin)});
  }
  for (const explain::Step& step : path) {
    const explain::Activity& activity = step.activity;
    const bool lost_its_cpu = activity.cpu && (activity.kind == explain::Kind::kPreempted ||
                                               activity.kind == explain::Kind::kInterrupt);
    steps_.push_back({model_.time(step.ts), step.dur, kind_of(activity), culprit_of(activity),
                      link_to(row_of(step)),
                      lost_its_cpu ? link_to(rows_.of_cpu(activity.cpu.index())) : kNone});
  }
  return {link_to(model_.text(words.finding(frame))), frame.excess, causes.size(), path.size()};
}

RowId FrameCauses::row_of(const explain::Step& step) {
  const Trace& trace = model_.trace;
  const explain::Activity& activity = step.activity;
  if (activity.task && is_on_a_device(activity.kind)) {
    if (activity.slice && trace.slices[activity.slice].task_id == activity.task)
      return rows_.of_track(trace.slices[activity.slice].track_id);
    const auto& runs = model_.explanation.index().task_runs;
    const auto begun = runs.before(activity.task.index(), step.ts + step.dur);
    const auto all = runs.all(activity.task.index());
    if (!all.empty())
      return rows_.of_track(trace.task_runs[begun.empty() ? all.front() : begun.back()].track_id);
  }
  if (activity.thread) return rows_.of_thread(activity.thread);
  return activity.slice ? rows_.of_track(trace.slices[activity.slice].track_id) : RowId();
}

void FrameCauses::write() const {
  using enum Coding;
  Columns& columns = model_.columns;
  columns.add("causes", "kind", kPlain, causes_, &Cause::kind);
  columns.add("causes", "culprit", kPlain, causes_, &Cause::culprit);
  columns.add("causes", "evidence", kPlain, causes_, &Cause::evidence);
  columns.add("causes", "dur", kPlain, causes_, &Cause::dur);
  columns.add("causes", "excess", kPlain, causes_, &Cause::excess);
  columns.add("causes", "origin", kLink, causes_, &Cause::origin);

  // A step mostly begins as the last one ends.
  Duration end = 0;
  columns.add("steps", "gap", kPlain, steps_,
              [&](const Step& step) { return step.ts - std::exchange(end, step.ts + step.dur); });
  columns.add("steps", "dur", kPlain, steps_, &Step::dur);
  columns.add("steps", "kind", kPlain, steps_, &Step::kind);
  columns.add("steps", "culprit", kPlain, steps_, &Step::culprit);
  columns.add("steps", "row", kLink, steps_, &Step::row);
  columns.add("steps", "cpuRow", kLink, steps_, &Step::cpu_row);
}

}  // namespace weft::report
