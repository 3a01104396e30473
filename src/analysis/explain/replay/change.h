// What `--what-if NAME=FACTOR` asks for.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "trace/trace.h"

namespace weft::explain::replay {

struct Change {
  std::string name;
  /// How many times as long it takes.
  double factor = 1;
};

/// "resize=0.5", "resize=50%". Throws UsageError.
Change parse_change(std::string_view text);

/// A change, with what its name stands for in one trace.
struct Target {
  Change change;
  std::set<StringId> names;  // of slices, operators and tasks
  std::set<ThreadId> threads;
  std::set<StringId> functions;
};

/// The name is that of slices or tasks; or else of threads, or of their process; or else of a
/// function in the call stacks; or else a glob for those. Throws if it is none.
Target find_target(const Trace& trace, const Change& change);

}  // namespace weft::explain::replay
