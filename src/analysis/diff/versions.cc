#include "analysis/diff/versions.h"

#include <array>
#include <map>
#include <set>
#include <string_view>

#include "trace/clock_uses.h"
#include "trace/machine_facts.h"
#include "trace/parts.h"

namespace weft::diff {
namespace {

/// The recorder writes these about one moment, and they say nothing of what ran.
bool is_of_the_moment(std::string_view name) {
  return name == "trigger" || name == "trigger_ts" || name == kPartsNotReadKey ||
         name == machine_facts::kTracerKey || name.starts_with(kOnClockKey) ||
         name.starts_with(kToAlignKey);
}

}  // namespace

std::vector<VersionChange> compare_versions(const Trace& old_trace, const Trace& new_trace) {
  std::map<std::string_view, std::array<std::set<std::string_view>, 2>> facts;
  const auto note = [&](const Trace& trace, size_t side) {
    for (const Metadata fact : trace.metadata.rows()) {
      facts[trace.strings[fact.name]][side].insert(trace.strings[fact.value]);
    }
  };
  note(old_trace, 0);
  note(new_trace, 1);

  std::vector<VersionChange> changes;
  for (const auto& [name, values] : facts) {
    if (values[0] == values[1] || is_of_the_moment(name)) continue;
    changes.push_back({std::string(name),
                       {values[0].begin(), values[0].end()},
                       {values[1].begin(), values[1].end()}});
  }
  return changes;
}

}  // namespace weft::diff
