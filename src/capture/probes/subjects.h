#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/units.h"

namespace weft::probes {

/// The living processes whose calls are recorded.
class Subjects {
 public:
  struct Member {
    Timestamp start;
    std::string name;
    /// The names of its threads, by tid.
    std::map<uint32_t, std::string> threads;
  };

  /// Null for any other.
  Member* find(uint32_t pid);

  /// Adds a running process, or with the recorder's pid only its children. Returns all members.
  std::vector<uint32_t> add_with_descendants(uint32_t pid);
  /// Asks /proc again, after news were lost. Returns all members.
  std::vector<uint32_t> refresh() { return add_with_descendants(0); }

  /// Returns whether the new thread is the first of a member.
  bool add_thread(uint32_t pid, uint32_t tid, uint32_t parent_pid, uint32_t parent_tid,
                  Timestamp time);
  /// Returns whether that was the last of a member.
  bool remove_thread(uint32_t pid, uint32_t tid);

 private:
  std::unordered_map<uint32_t, Member> members_;
  /// Its children are members, but not itself.
  uint32_t launcher_ = 0;
};

}  // namespace weft::probes
