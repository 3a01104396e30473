// Whose lost events matter to whom. Processes and devices that work together, through streams,
// tasks or flows, are a team. What one member loses may hide what another waited for, and it hides
// nothing from other teams.
#pragma once

#include <map>
#include <vector>

#include "analysis/explain/lane.h"
#include "trace/query/timeline.h"
#include "trace/trace.h"

namespace weft::explain {

/// Whether a stretch of a program's or a device's events is gone. Only such losses count here.
bool takes_programs_events(const Loss& loss);

class Losses {
 public:
  explicit Losses(const Trace& trace);

  bool empty() const { return all_.empty(); }
  /// With no lane, whether any are lost in that time.
  bool may_hide(Lane lane, Timestamp from, Timestamp to) const {
    return !empty() && overlap(team_of(lane), from, to);
  }
  /// The same for a thread's track, or an engine's.
  bool may_hide(TrackId track, Timestamp from, Timestamp to) const {
    return !empty() && overlap(team_of(member_of(track)), from, to);
  }

 private:
  /// A process, device, stream or task, by its place in `teams_`.
  using Member = Id<struct MemberTag>;

  void number_members();
  void join_teams();
  void join(Member one, Member other);
  Member team_of(Member member) const { return member ? teams_[member.index()] : member; }
  Member team_of(Lane lane) const {
    return team_of(lane.task ? member_of(lane.task) : member_of(lane.thread));
  }
  Member member_of(ProcessId process) const { return process ? Member(process.index()) : Member(); }
  Member member_of(TaskId task) const;
  Member member_of(ThreadId thread) const;
  Member member_of(TrackId track) const;
  Member member_of(FrameId frame) const;
  Member member_of(const Loss& loss) const;
  Member device_named(StringId name) const;
  bool overlap(Member team, Timestamp from, Timestamp to) const;

  const Trace& trace_;
  std::map<StringId, Member> devices_;
  std::map<StringId, Member> streams_;
  /// For each member, the one that stands for its team.
  std::vector<Member> teams_;
  Timeline<Loss> all_;
  /// Under the key after the last, those that may be anyone's.
  Timeline<Loss> by_team_;
};

}  // namespace weft::explain
