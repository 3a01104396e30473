#include "capture/probes/subjects.h"

#include <unistd.h>

#include "capture/system/proc.h"

namespace weft::probes {

Subjects::Member* Subjects::find(uint32_t pid) {
  const auto found = members_.find(pid);
  return found != members_.end() ? &found->second : nullptr;
}

std::vector<uint32_t> Subjects::add_with_descendants(uint32_t pid) {
  const auto recorder = static_cast<uint32_t>(getpid());
  if (pid == recorder) launcher_ = pid;
  std::multimap<uint32_t, uint32_t> children;
  for (const uint32_t other : numbered_entries("/proc")) {
    if (const auto status = read_process_stat(other)) children.emplace(status->parent, other);
  }
  std::vector pending{pid, launcher_};
  for (const auto& [known, member] : members_) pending.push_back(known);

  std::vector<uint32_t> found;
  for (std::set<uint32_t> seen{0}; !pending.empty();) {
    const uint32_t next = pending.back();
    pending.pop_back();
    if (!seen.insert(next).second || (next == recorder && next != launcher_)) continue;
    for (auto [child, end] = children.equal_range(next); child != end; ++child)
      pending.push_back(child->second);
    const auto status = read_process_stat(next);
    if (!status || next == recorder) continue;
    Member& member = members_.try_emplace(next, Member{status->start}).first->second;
    member.name = status->name;
    for (const uint32_t tid : threads_of(next))
      member.threads[tid] = read_process_stat(tid).value_or(*status).name;
    found.push_back(next);
  }
  return found;
}

bool Subjects::add_thread(uint32_t pid, uint32_t tid, uint32_t parent_pid, uint32_t parent_tid,
                          Timestamp time) {
  Member* parent = find(pid == tid ? parent_pid : pid);
  if (parent == nullptr && (pid != tid || parent_pid != launcher_ || launcher_ == 0)) return false;
  std::string name;
  if (parent != nullptr)
    name = parent->threads.contains(parent_tid) ? parent->threads[parent_tid] : parent->name;
  const auto [member, is_new] = members_.try_emplace(pid, Member{time, name});
  member->second.threads.try_emplace(tid, name);
  return is_new;
}

bool Subjects::remove_thread(uint32_t pid, uint32_t tid) {
  Member* member = find(pid);
  if (member == nullptr) return false;
  member->threads.erase(tid);
  return member->threads.empty() && members_.erase(pid) != 0;
}

}  // namespace weft::probes
