#pragma once

#include <map>
#include <string>

#include "capture/programs/family.h"
#include "capture/source_stream.h"

namespace weft {

/// Reads from /proc the names of threads that do not know their own: a program asks the kernel
/// nothing.
class ThreadNames {
 public:
  /// Looks at threads that are new; with `again`, at all that have a slot.
  void look(const format::Buffer& buffer, const Family& family, bool again, SourceStream& stream);
  /// A name that a thread has given itself since we looked takes the place of the one that we
  /// found.
  void hear(const format::ChunkHeader& chunk, SourceStream& stream);

 private:
  static constexpr uint64_t kLooksKept = 64;

  struct Names {
    std::string own;
    std::string noted;
    uint32_t sequence = 0;
    uint64_t last_look = 0;
  };

  /// By writer.
  std::map<uint32_t, Names> threads_;
  uint64_t looks_ = 0;
  uint64_t writers_seen_ = 0;
};

}  // namespace weft
