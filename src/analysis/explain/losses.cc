#include "analysis/explain/losses.h"

#include <utility>

namespace weft::explain {

bool takes_programs_events(const Loss& loss) {
  return !loss.kernel_only && takes_a_stretch(loss.reason);
}

Losses::Losses(const Trace& trace)
    : trace_(trace), all_(trace.losses, 1, [](const Loss& loss) {
        return takes_programs_events(loss) ? 0 : SIZE_MAX;
      }) {
  if (empty()) return;
  number_members();
  join_teams();
  by_team_ = Timeline(trace.losses, teams_.size() + 1, [&](const Loss& loss) -> size_t {
    if (!takes_programs_events(loss)) return SIZE_MAX;
    const Member team = team_of(member_of(loss));
    return team ? team.index() : teams_.size();
  });
}

bool Losses::overlap(Member team, Timestamp from, Timestamp to) const {
  if (!all_.overlaps(0, from, to)) return false;
  return !team || by_team_.overlaps(team.index(), from, to) ||
         by_team_.overlaps(teams_.size(), from, to);
}

/// Processes come first, and then one member for all threads that have none, and the tasks.
void Losses::number_members() {
  size_t count = trace_.processes.size() + 1 + trace_.tasks.size();
  const auto number = [&](std::map<StringId, Member>& members, std::span<const StringId> names) {
    for (const StringId name : names) {
      if (name && members.try_emplace(name, count).second) ++count;
    }
  };
  number(devices_, trace_.tracks.column<&Track::device>());
  number(devices_, trace_.tasks.column<&Task::device>());
  number(streams_, trace_.frames.column<&Frame::stream>());
  for (size_t member = 0; member < count; ++member) teams_.emplace_back(member);
}

void Losses::join_teams() {
  for (const FrameId id : trace_.frames.ids()) {
    join(member_of(id), member_of(trace_.frames[id].begin_utid));
    join(member_of(id), member_of(trace_.frames[id].end_utid));
  }
  for (const FrameScope scope : trace_.frame_scopes.rows())
    join(member_of(scope.frame_id), member_of(scope.track_id));
  for (const TaskId id : trace_.tasks.ids()) {
    const Task task = trace_.tasks[id];
    for (const Member other :
         {member_of(task.upid), device_named(task.device), member_of(task.create_utid),
          member_of(task.submit_utid), member_of(task.wait_utid), member_of(task.done_utid)}) {
      join(member_of(id), other);
    }
  }
  for (const TaskRun run : trace_.task_runs.rows())
    join(member_of(run.task_id), member_of(run.track_id));
  for (const TaskScope scope : trace_.task_scopes.rows())
    join(member_of(scope.task_id), member_of(scope.track_id));
  for (const TaskFrame link : trace_.task_frames.rows())
    join(member_of(link.task_id), member_of(link.frame_id));
  for (const TaskDep link : trace_.task_deps.rows())
    join(member_of(link.task_id), member_of(link.after_task_id));
  const auto end_of_flow = [&](SliceId slice, InstantId instant) {
    if (slice) return member_of(trace_.slices[slice].track_id);
    return instant ? member_of(trace_.instants[instant].track_id) : Member();
  };
  for (const Flow flow : trace_.flows.rows())
    join(end_of_flow(flow.slice_out, flow.instant_out),
         end_of_flow(flow.slice_in, flow.instant_in));

  // Each member points to an earlier one, so one pass takes them all to the first of their team.
  for (Member& team : teams_) team = teams_[team.index()];
}

void Losses::join(Member one, Member other) {
  if (!one || !other) return;
  const auto first_of_team = [&](Member member) {
    while (team_of(member) != member) member = teams_[member.index()] = team_of(team_of(member));
    return member;
  };
  const auto [first, last] = std::minmax({first_of_team(one), first_of_team(other)});
  teams_[last.index()] = first;
}

Losses::Member Losses::member_of(TaskId task) const {
  return task ? Member(trace_.processes.size() + 1 + task.index()) : Member();
}

Losses::Member Losses::member_of(ThreadId thread) const {
  if (!thread) return {};
  const ProcessId process = trace_.threads[thread].upid;
  return process ? member_of(process) : Member(trace_.processes.size());
}

Losses::Member Losses::member_of(TrackId track) const {
  const Track row = track ? trace_.tracks[track] : Track();
  return row.device ? device_named(row.device)
         : row.utid ? member_of(row.utid)
                    : member_of(row.upid);
}

Losses::Member Losses::member_of(FrameId frame) const {
  const auto stream = streams_.find(frame ? trace_.frames[frame].stream : StringId());
  return stream == streams_.end() ? Member() : stream->second;
}

Losses::Member Losses::device_named(StringId name) const {
  const auto device = devices_.find(name);
  return device == devices_.end() ? Member() : device->second;
}

/// A device's loss has the source "device NAME" or "core NAME/CORE".
Losses::Member Losses::member_of(const Loss& loss) const {
  if (loss.utid) return member_of(loss.utid);
  if (loss.upid) return member_of(loss.upid);
  std::string_view source = trace_.strings[loss.source];
  if (source.starts_with("core ")) {
    source = source.substr(0, source.rfind('/'));
  } else if (!source.starts_with("device ")) {
    return {};
  }
  return device_named(trace_.strings.find(source.substr(source.find(' ') + 1)));
}

}  // namespace weft::explain
