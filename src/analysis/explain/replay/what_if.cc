#include "analysis/explain/replay/what_if.h"

#include "base/error.h"

namespace weft::explain::replay {

WhatIf find_what_if(const Explanation& explanation, std::span<const Change> changes) {
  if (changes.empty())
    return {.advice = explanation.options().frame ? std::nullopt : find_advice(explanation)};
  const Index& index = explanation.index();
  WhatIf what_if;
  std::vector<Target> targets;
  for (const Change& change : changes) {
    targets.push_back(find_target(index.trace, change));
    what_if.changes.push_back(targets.back().change);
  }
  const Window all = Window::of(index.units, 0, index.units.all.size());
  what_if.predictions = Forecaster(index, explanation.graph(), all).predict(targets);
  if (what_if.predictions.empty())
    throw Error("the trace has no complete frame for --what-if to replay; try --per SLICE");
  return what_if;
}

}  // namespace weft::explain::replay
