// What the machine does while the programs run: the kernel's events, and polled statistics.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/units.h"
#include "capture/source_stream.h"
#include "config/system_sources.h"

namespace weft {

class DeadlineTrigger;
struct Trigger;

/// A file may hold any stretch of its chunks, so each chunk depends on definitions alone. When it
/// is destroyed, the machine is as it was.
class SystemSource {
 public:
  virtual ~SystemSource() = default;

  /// Does what is due, and returns when it wants the next call. Most calls come sooner.
  virtual Timestamp poll(Timestamp time) = 0;
  /// Writes all that has happened until now.
  virtual void flush() = 0;
  /// The recording ends here, and `finish` is still to come.
  virtual void stop() {}
  /// Takes the place of the last flush, so that statistics get a sample at the end.
  virtual void finish() { flush(); }
  /// The programs that are about to start will be given this folder.
  virtual void meet_programs_in(const std::string& /*folder*/) {}
  /// A traced process has joined, or the command has started. It may be told more than once.
  virtual void watch_process(pid_t pid) = 0;
};

struct SystemContext {
  const SystemSources& wanted;
  /// This process is about to start the command, and its descendants are what matters.
  bool launches_command = false;
  /// A label for an ftrace instance, which `rescue_kernel_events` gets if we are killed. It must be
  /// in a ledger by then, or the instance is taken for an orphan.
  std::string instance;
  /// Gives each source a stream of its own.
  std::function<std::unique_ptr<SourceStream>()> open_stream;
  /// Takes a line for the user: what is missing, and how to get it.
  std::function<void(const std::string&)> tell;
  /// The kernel has overrun its buffer on `cpu`. The source has noted that in its stream.
  std::function<void(uint32_t cpu, uint64_t events, Timestamp begin, Timestamp end)> count_overrun;
  /// Call stacks were lost. May be empty.
  std::function<void(uint64_t stacks)> count_lost_stacks;
  /// Calls of a probed function may be missing. The source has noted that in its stream.
  std::function<void()> note_missing_calls;
  /// For the streams that have none of their own.
  std::optional<Duration> deadline;
  /// A frame has missed its deadline. Empty unless that keeps a snapshot.
  std::function<void(const Trigger&)> report_miss;
  /// The command that is about to start, or else the process that is attached to, if any.
  std::vector<std::string> command;
  std::optional<pid_t> attached;
  /// The command will be given the adapters.
  bool has_adapters = false;
  /// Knows whether a program marks frames. Null outside a recording.
  DeadlineTrigger* deadline_trigger = nullptr;
};

/// Starts those that are wanted and permitted. Throws UsageError for one that cannot be meant.
std::vector<std::unique_ptr<SystemSource>> start_system_sources(const SystemContext& context);

/// Writes what the instance of a killed recorder still holds, and removes it. False if there is
/// no such instance.
bool rescue_kernel_events(const SystemContext& context);

}  // namespace weft
