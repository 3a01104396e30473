// The tasks of one collective operation are known by their group, and by ending together. Counting
// them would not do: profiles begin at different steps, and may lack some.
#include <algorithm>
#include <set>
#include <span>
#include <tuple>

#include "analysis/explain/graph/passes.h"
#include "analysis/explain/thresholds.h"
#include "trace/steps.h"

namespace weft::explain {
namespace {

struct Participant {
  StringId group;
  StringId name;
  int64_t sequence = -1;
  int64_t group_size = 0;
  TaskId task;
  StringId device;
  Timestamp start;
  Timestamp finish;

  auto operation() const { return std::tuple(group, name, sequence); }
};

std::vector<Participant> find_participants(const Trace& trace) {
  const StringId group = trace.strings.find(kCollectiveGroupArg);
  const StringId size = trace.strings.find(kCollectiveSizeArg);
  const StringId sequence = trace.strings.find(kCollectiveSequenceArg);
  std::vector<Participant> all;
  if (!group) return all;
  for (const TaskId id : trace.tasks.ids()) {
    const Task task = trace.tasks[id];
    if (!task.start_ts || !task.finish_ts) continue;
    Participant own{.name = task.name,
                    .task = id,
                    .device = task.device,
                    .start = *task.start_ts,
                    .finish = *task.finish_ts};
    for (const Arg arg : trace.args_of(task.arg_set_id)) {
      if (const auto* text = std::get_if<StringId>(&arg.value)) {
        if (arg.key == group) own.group = *text;
      } else if (const auto* number = std::get_if<int64_t>(&arg.value)) {
        if (arg.key == size) own.group_size = *number;
        if (arg.key == sequence) own.sequence = *number;
      }
    }
    if (own.group) all.push_back(own);
  }
  std::ranges::stable_sort(
      all, {}, [](const Participant& own) { return std::pair(own.operation(), own.finish); });
  return all;
}

/// How many from the front are of one operation.
size_t count_ranks(std::span<const Participant> all) {
  const Participant& first = all.front();
  std::set<StringId> devices = {first.device};
  Timestamp start = first.start;
  size_t count = 1;
  for (; count < all.size(); ++count) {
    const Participant& next = all[count];
    start = std::min(start, next.start);
    const Duration apart = next.finish - first.finish;
    if (next.operation() != first.operation() || !devices.insert(next.device).second ||
        apart > std::max(kEndsTogether, (next.finish - start) / kEndsTogetherPart)) {
      break;
    }
    // It may be closer still to the next task of the first one's device.
    if (count + 1 < all.size() && all[count + 1].device == first.device &&
        all[count + 1].operation() == first.operation() &&
        all[count + 1].finish - next.finish < apart) {
      break;
    }
  }
  return count;
}

void link_ranks(std::span<const Participant> ranks, Edges& edges) {
  const Participant& last = *std::ranges::max_element(ranks, {}, &Participant::start);
  for (const Participant& own : ranks) {
    const Lane lane{.task = own.task};
    // By a clock that is a little ahead, the last may seem to start after this one's end.
    const Timestamp joined = std::min(last.start, own.finish);
    if (own.start < joined) {
      edges.push_back({.from = {{.task = last.task}, joined},
                       .to = {lane, joined},
                       .since = own.start,
                       .rule = Rule::kCollective});
    }
    // The rest may be a wait for a rank that is not here.
    if (std::ssize(ranks) < std::max<int64_t>(own.group_size, 2) && joined < own.finish) {
      edges.push_back({.from = {{}, own.finish},
                       .to = {lane, own.finish},
                       .since = joined,
                       .rule = Rule::kCollective});
    }
  }
}

}  // namespace

void link_collectives(const Index& index, Edges& edges) {
  const std::vector<Participant> all = find_participants(index.trace);
  for (std::span rest(all); !rest.empty();) {
    const size_t count = count_ranks(rest);
    link_ranks(rest.first(count), edges);
    rest = rest.subspan(count);
  }
}

}  // namespace weft::explain
