#pragma once

#include <sys/types.h>

#include <optional>
#include <set>
#include <vector>

#include "capture/programs/mapped_buffer.h"

namespace weft {

/// The processes that write to one buffer: the one that made it, and those forked from that. It
/// takes back the slots of those that are gone.
class Family {
 public:
  /// `founder` is nothing if it is in another pid namespace.
  Family(const MappedBuffer& buffer, std::optional<pid_t> founder)
      : buffer_(buffer), founder_(founder) {}

  struct News {
    /// Forked processes that have begun to trace.
    std::vector<pid_t> newcomers;
    /// Those that have ended without calling exit or exec: nothing for one in another namespace.
    std::vector<std::optional<pid_t>> crashed;
  };

  /// They were all last looked at when the buffer's clock showed `earlier_ticks`.
  News look(uint64_t earlier_ticks);
  /// They are newcomers again at the next look.
  void forget_children() { children_.clear(); }
  bool is_alive() const { return is_alive_; }

  /// Whose open slot that is, if that pid means anything to us.
  std::optional<pid_t> writer_of(uint32_t slot) const;

 private:
  const MappedBuffer& buffer_;
  std::optional<pid_t> founder_;
  bool is_alive_ = true;
  bool founder_is_alive_ = true;
  std::set<uint32_t> children_;
};

}  // namespace weft
