#include "import/json/recording.h"

#include <algorithm>

#include "import/json/decimal.h"

namespace weft::json {

bool Recording::has_slice_in(std::string_view category) const {
  const StringId wanted = builder.find_text(category);
  const auto categories = builder.table<Slice>().column<&Slice::category>();
  return wanted && std::ranges::find(categories, wanted) != categories.end();
}

const ArgValue* Recording::arg(ArgSetId set, std::string_view key) const {
  const StringId wanted = builder.find_text(key);
  if (!set || !wanted) return nullptr;
  const Table<Arg>& args = builder.table<Arg>();
  const auto sets = args.column<&Arg::arg_set_id>();
  while (first_rows_of_sets.size() <= set.index()) {
    uint32_t row = first_rows_of_sets.back();
    while (row < sets.size() && sets[row].index() < first_rows_of_sets.size()) ++row;
    first_rows_of_sets.push_back(row);
  }
  for (size_t row = first_rows_of_sets[set.index()]; row < sets.size() && sets[row] == set; ++row) {
    if (args.column<&Arg::key>()[row] == wanted) return &args.column<&Arg::value>()[row];
  }
  return nullptr;
}

MaybeInt Recording::integer_arg(ArgSetId set, std::string_view key) const {
  const ArgValue* value = arg(set, key);
  if (const auto* integer = std::get_if<int64_t>(value)) return *integer;
  if (const auto* quoted = std::get_if<StringId>(value)) return parse_integer(text_of(*quoted));
  return {};
}

std::string_view Recording::text_arg(ArgSetId set, std::string_view key) const {
  const auto* value = std::get_if<StringId>(arg(set, key));
  return value != nullptr ? text_of(*value) : "";
}

ArgSetId Recording::with_arg(ArgSetId set, std::string_view key, ArgValue value) {
  const StringId added = text(key);
  const ArgSetId copy = builder.begin_args();
  for (const Arg old : builder.args_of(set)) {
    if (old.key != added) builder.add_arg(old.key, old.value);
  }
  builder.add_arg(added, value);
  return copy;
}

TaskId Recording::add_task_of(SliceId id, Task task) {
  const Slice slice = builder[id];
  if (!task.name) task.name = slice.name;
  task.arg_set_id = slice.arg_set_id;
  return builder.at<&Slice::task_id>(id) = builder.add(task);
}

void Recording::add_runs() {
  for (const Slice slice : builder.table<Slice>().rows()) {
    if (!slice.task_id) continue;
    const Track engine = builder[slice.track_id];
    builder.add(TaskRun{slice.task_id, engine.device, engine.name, slice.ts, slice.dur,
                        slice.track_id, slice.incomplete});
  }
}

}  // namespace weft::json
