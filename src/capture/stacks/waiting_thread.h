// Looks at a thread through /proc, which neither stops nor wakes it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "capture/stacks/events.h"
#include "capture/stacks/python/interpreters.h"

namespace weft::stacks {

/// Where in user space a thread will go on when its wait is over.
struct WaitPoint {
  uint64_t pc = 0;
  uint64_t sp = 0;

  bool operator==(const WaitPoint&) const = default;
  /// From the text of /proc/TID/syscall. Nothing unless the thread waits.
  static std::optional<WaitPoint> parse(std::string_view text);
};

/// The names in the text of /proc/TID/stack, innermost first.
std::vector<std::string> parse_kernel_stack(std::string_view text);

struct WaitCopy {
  /// The thread was in this wait then.
  Timestamp time;
  WaitPoint point;
  std::vector<std::byte> memory;
  std::vector<std::string> kernel_functions;
  std::optional<python::Reading> python;

  RawStack raw() const {
    return {.registers = symbols::Registers::from_pc_and_sp(point.pc, point.sp), .memory = memory};
  }
};

class ThreadViewer {
 public:
  ThreadViewer(uint32_t tid, bool sees_kernel);

  /// It rises whenever the thread runs again. Nothing once it has gone.
  std::optional<uint64_t> count_runs();
  std::optional<WaitPoint> find_wait();
  /// Nothing if the thread has run since `runs` was counted, and before `point` was found.
  std::optional<WaitCopy> copy(WaitPoint point, uint64_t runs, uint32_t pid,
                               python::Interpreters& python);
  /// All three in turn.
  std::optional<WaitCopy> copy(uint32_t pid, python::Interpreters& python);

  /// Closes what it keeps open only to be quick.
  void rest() { system_call_ = {}; }

  /// Whether this user may look at it, as at a thread under a debugger.
  bool is_permitted() const;
  /// Closes those of its files whose number is this or higher. The next look opens them again.
  void close_from(size_t descriptor);

 private:
  File open(const char* name) const;

  uint32_t tid_;
  bool sees_kernel_;
  File counts_;
  File system_call_;
};

}  // namespace weft::stacks
