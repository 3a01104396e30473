// Finds the kernel's ids for programs that know themselves by those of another pid namespace.
//
// The recorder reads both ids in /proc, but a brief thread has gone by then. Such a thread is found
// by elimination: whoever wrote an event was on a CPU at that moment. Where more than one thread
// is left that it could be, it stays unknown.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/units.h"

namespace weft {

/// What both sides have told. Rows refer to each other by position. An id of 0 is unknown.
struct NamespaceEvidence {
  static constexpr size_t kNone = SIZE_MAX;

  /// One that the kernel told of, and that may be in another namespace.
  struct KernelProcess {
    uint32_t pid = 0;
    Timestamp start;
    Timestamp end = kMaxTimestamp;
    uint32_t pid_namespace = 0;
    uint32_t inner_pid = 0;
  };

  /// Those whose births were seen come in that order.
  struct KernelThread {
    uint32_t tid = 0;
    size_t process = kNone;
    Timestamp birth = kMinTimestamp;
    /// The tid of the thread that started it.
    uint32_t creator = 0;
    uint32_t inner_tid = 0;
  };

  /// A process, as it knows itself.
  struct Program {
    uint32_t pid_namespace = 0;
    uint32_t pid = 0;
    /// It began between these two.
    Timestamp earliest_start;
    Timestamp latest_start;
    /// When it first wrote, if it did.
    std::optional<Timestamp> first_event;
    /// The answer.
    size_t process = kNone;
  };

  /// A thread of a program.
  struct Writer {
    size_t program = 0;
    uint32_t tid = 0;
    /// The kernel's threads that ran at each of its events that were looked at.
    std::vector<size_t> candidates;
  };

  std::vector<KernelProcess> processes;
  std::vector<KernelThread> threads;
  std::vector<Program> programs;
  std::vector<Writer> writers;
};

/// Fills in each program's `process`, and each thread's `inner_tid`, where only one can be true.
void deduce_ids(NamespaceEvidence& evidence);

}  // namespace weft
