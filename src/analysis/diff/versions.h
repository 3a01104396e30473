#pragma once

#include <string>
#include <vector>

#include "trace/trace.h"

namespace weft::diff {

/// A recorded fact that differs. Several processes may each state a value; a trace may have none.
struct VersionChange {
  std::string name;
  std::vector<std::string> old_values;
  std::vector<std::string> new_values;
};

/// In order of name. Leaves out what differs between any two recordings.
std::vector<VersionChange> compare_versions(const Trace& old_trace, const Trace& new_trace);

}  // namespace weft::diff
