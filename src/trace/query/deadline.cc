#include "trace/query/deadline.h"

#include "base/number.h"
#include "trace/machine_facts.h"

namespace weft {

std::optional<Duration> recorded_deadline(const Trace& trace) {
  for (const Metadata fact : trace.metadata.rows()) {
    // A program's own metadata may have any name.
    if (fact.upid || trace.strings[fact.name] != machine_facts::kDeadlineKey) continue;
    const auto deadline = parse_as<Duration>(trace.strings[fact.value]);
    if (deadline && *deadline > 0 && *deadline <= kMaxDuration) return deadline;
  }
  return std::nullopt;
}

}  // namespace weft
