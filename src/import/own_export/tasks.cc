#include "import/own_export/tasks.h"

#include <algorithm>
#include <charconv>

namespace weft::own_export {
namespace {

/// Of "3, 5".
std::vector<int64_t> numbers_in(std::string_view list) {
  std::vector<int64_t> numbers;
  const char* end = list.data() + list.size();
  for (const char* next = list.data(); next != end;) {
    int64_t number = 0;
    const auto [rest, failure] = std::from_chars(next, end, number);
    if (failure == std::errc()) numbers.push_back(number);
    next = std::max(rest, next + 1);
  }
  return numbers;
}

}  // namespace

TaskId Tasks::find_or_add(const Drawn& event, StringId name) {
  const auto old_id = notes_.find<MaybeInt>(event, "task_id");
  if (!old_id) return {};
  if (const TaskId known = notes_.row_of<Task>(*old_id)) return known;
  Task task{.name = name, .arg_set_id = event.args};
  notes_.fill(task, event);
  const TaskId id = builder_.add(task);
  notes_.renumber(*old_id, id);

  const auto list = [&](const char* key) {
    return numbers_in(builder_[notes_.find<StringId>(event, key)]);
  };
  for (const int64_t number : list("frame_ids")) {
    if (const FrameId frame = notes_.row_of<Frame>(number)) builder_.add(TaskFrame{id, frame});
  }
  for (const int64_t number : list("after_ids")) dependencies_.emplace_back(id, number);
  return id;
}

bool Tasks::add_stage(const Drawn& event) {
  const std::string_view label = builder_[event.name];
  const size_t space = label.find(' ');
  const auto* stage = std::ranges::find(kTaskStages, label.substr(0, space), &TaskStage::name);
  if (stage == kTaskStages.end() || space == std::string_view::npos) return false;
  const TaskId id = find_or_add(event, builder_.text(label.substr(space + 1)));
  if (!id) return false;
  Task task = builder_[id];
  const ThreadId thread = builder_[event.track].utid;
  task.*stage->ts = event.ts;
  task.*stage->thread = thread;
  if (thread && (!task.upid || stage == kTaskStages.begin())) task.upid = builder_[thread].upid;
  builder_.store(id, task);
  return true;
}

void Tasks::add_dependencies() {
  for (const auto& [task, number] : dependencies_) {
    if (const TaskId earlier = notes_.row_of<Task>(number)) builder_.add(TaskDep{task, earlier});
  }
}

}  // namespace weft::own_export
