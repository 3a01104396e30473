#pragma once

#include <string_view>
#include <vector>

#include "import/common/repairs.h"
#include "import/json/flow_events.h"
#include "import/json/tracks.h"
#include "trace/builder.h"

namespace weft::json {

/// A file on its way into the tables.
struct Recording {
  TraceBuilder& builder;
  Repairs& repairs;
  Tracks tracks{builder};
  std::vector<FlowEvent> flows;  // in the order of the file
  /// Where each set of arguments begins, as far as `arg` has needed to know.
  mutable std::vector<uint32_t> first_rows_of_sets = {0};

  StringId text(std::string_view bytes) { return builder.text(bytes); }
  std::string_view text_of(StringId id) const { return builder[id]; }

  bool has_slice_in(std::string_view category) const;

  /// Null if the set has no such argument. Valid until the next is added.
  const ArgValue* arg(ArgSetId set, std::string_view key) const;
  /// Also if it was quoted.
  MaybeInt integer_arg(ArgSetId set, std::string_view key) const;
  std::string_view text_arg(ArgSetId set, std::string_view key) const;

  /// A copy of `set` with one more argument.
  ArgSetId with_arg(ArgSetId set, std::string_view key, ArgValue value);
  ArgSetId marked_inferred(ArgSetId set) { return with_arg(set, "inferred", int64_t{1}); }

  /// Makes a slice the one operator of `task`. The task gets the slice's arguments, and its name if
  /// it has none.
  TaskId add_task_of(SliceId id, Task task);
  /// Once the tracks are settled: each slice that has a task is also its run.
  void add_runs();
};

}  // namespace weft::json
