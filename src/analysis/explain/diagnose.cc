#include "analysis/explain/diagnose.h"

#include "analysis/explain/explanation.h"
#include "analysis/explain/functions/culprits.h"
#include "trace/query/deadline.h"

namespace weft::explain {

Diagnosis diagnose(const Trace& trace, const Options& options) {
  const Explanation explanation(trace, options);
  const Units& units = explanation.index().units;
  const Stacks& stacks = explanation.index().stacks;
  Diagnosis diagnosis;
  StringPool& strings = diagnosis.strings;
  for (const Stream& stream : explanation.streams()) {
    const StringId name = strings.intern(units.name_of(stream.name));
    for (const UnitId id : stream.all_slow) {
      const SlowFrame frame{id};
      const Unit unit = units[id];
      for (const auto& [ts, dur, activity] : explanation.path_of(frame)) {
        diagnosis.critical_path.add({ts, dur, name, unit.number, unit.frame,
                                     strings.intern(name_of(activity.kind)),
                                     strings.intern(culprit_of(trace, activity)), activity.thread,
                                     activity.slice, activity.task, activity.cpu,
                                     activity.for_unit ? units[activity.for_unit].frame : FrameId(),
                                     strings.intern(name_of(activity.evidence))});
      }
      uint32_t rank = 0;
      for (const Cause& cause : explanation.causes_of(frame)) {
        const Activity& activity = cause.activity;
        const CallsiteId call = call_of(stacks, cause);
        const std::string_view function = stacks.name_of(call);
        diagnosis.causes.add({name, unit.number, unit.frame, ++rank,
                              strings.intern(name_of(activity.kind)),
                              strings.intern(culprit_of(trace, activity)), activity.thread,
                              activity.slice, cause.dur, cause.excess, units[cause.origin].number,
                              strings.intern(name_of(activity.evidence)),
                              function.empty() ? StringId() : strings.intern(function), call});
      }
    }
  }

  Table<PathStep>& path = diagnosis.critical_path;
  std::vector<Id<PathStep>> order;
  std::ranges::copy(path.ids(), std::back_inserter(order));
  std::ranges::stable_sort(order, {}, [&](Id<PathStep> id) { return path[id].ts; });
  path.select(order);
  return diagnosis;
}

Diagnosis diagnose_frames(const Trace& trace, const Options& options) {
  return trace.frames.empty() && !options.per && !options.thread && !options.frame &&
                 !options.deadline && !recorded_deadline(trace)
             ? Diagnosis()
             : diagnose(trace, options);
}

}  // namespace weft::explain
