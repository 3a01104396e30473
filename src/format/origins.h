// What may follow the names in a kThreadInfo note.
//
// A note whose tid is kUnknownThread tells of a process alone. After its Origin come its parent's
// pid or 0, that one's start, and its command text.
#pragma once

#include "format/record.h"

namespace weft::format {

/// Of a thread that had gone before the recorder could ask.
constexpr uint32_t kUnknownNamespace = 0xffffffff;

/// In a program's kMetadata, once a child that it has forked writes from another pid namespace.
constexpr char kForksIntoNamespaceKey[] = "forks into a pid namespace";

/// Left out of a thread's note where it is all zeros.
struct Origin {
  enum Flag : uint32_t {
    kSubject = 1,   // the recording was made for its process
    kAttached = 2,  // that is the one which the recorder was told to attach to
  };

  uint32_t flags = 0;
  /// The inode of its pid namespace; 0 for the recorder's.
  uint32_t pid_namespace = 0;
  /// Its ids in that namespace; 0 where they are not known.
  uint32_t inner_pid = 0;
  uint32_t inner_tid = 0;

  bool operator==(const Origin&) const = default;
};

static_assert(sizeof(Origin) == 2 * sizeof(Word));

}  // namespace weft::format
