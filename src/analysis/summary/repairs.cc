#include <algorithm>
#include <utility>

#include "analysis/summary/summary.h"

namespace weft {

std::vector<RepairSummary> summarise_repairs(const Trace& trace) {
  std::vector<RepairSummary> repairs;
  for (const Stat stat : trace.stats.rows()) {
    // Of what only another version of Weft knows, there is nothing to show but the name.
    const std::string_view name = trace.strings[stat.name];
    const RepairKind* kind = find_repair(name);
    repairs.push_back(
        {kind != nullptr ? *kind : RepairKind{name, Severity::kNote, name}, stat.value});
  }
  std::ranges::stable_sort(repairs, std::greater(), [](const RepairSummary& repair) {
    return std::pair(repair.severity, repair.count);
  });
  return repairs;
}

std::string_view verb_for(Severity severity) {
  switch (severity) {
    case Severity::kLoss: return "left out";
    case Severity::kRepair: return "repaired";
    case Severity::kGuess: return "guessed";
    case Severity::kNote: break;
  }
  return "noted";
}

}  // namespace weft
