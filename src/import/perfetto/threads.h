#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "import/perfetto/context.h"

namespace weft::pftrace {

/// The threads and processes of one machine, where an id may pass from one to the next.
///
/// Programs describe theirs while the file is read. The kernel's events follow, in order of time,
/// and go to the described row whose first event lies between the same two births of its id.
class Threads {
 public:
  explicit Threads(Context& context) : context_(context), trace_(context.trace) {}

  /// The latest with this id. A second `uuid` means that another has the id now; 0 is any.
  ProcessId described_process(int64_t pid, uint64_t uuid = 0);
  ThreadId described_thread(ProcessId process, int64_t tid, uint64_t uuid = 0);
  /// Either may be none.
  void note_own_event(ProcessId process, ThreadId thread, Timestamp ts);
  void foresee_birth(int64_t tid, Timestamp ts) { ids_[tid].births.push_back(ts); }

  /// Ends the descriptions.
  void begin_replay();
  /// None for the idle task. The name is the kernel's, and yields to a described one.
  ThreadId thread_at(Timestamp ts, int64_t tid, StringId name = {});
  ProcessId process_at(Timestamp ts, int64_t pid);
  enum class Child : uint8_t { kUnknown, kThread, kProcess };
  ThreadId add_child(Timestamp ts, int64_t tid, StringId name, ThreadId parent, Child kind);
  /// The kernel may now give the id to another.
  void release(int64_t tid) { ids_[tid].is_released = true; }
  void read_process_tree(Timestamp ts, std::string_view message);
  void finish();

 private:
  /// The rows that had one id.
  template <typename Row>
  struct Holders {
    std::vector<Id<Row>> described;
    uint64_t latest_uuid = 0;
    size_t reached = 0;  // how many of `described` the replay has come to
    Id<Row> current;
    bool has_own_name = false;
  };

  struct SystemId {
    Holders<Thread> threads;
    Holders<Process> processes;
    std::vector<Timestamp> births;
    bool is_released = false;
  };

  using FirstEvents = std::unordered_map<uint32_t, Timestamp>;

  template <typename Row>
  static Id<Row> next_described(Holders<Row>& holders, const FirstEvents& first_events,
                                const SystemId& id, Timestamp ts);
  void begin_thread(Timestamp ts, int64_t tid, SystemId& id);
  void place_thread(Timestamp ts, int64_t tid, int64_t pid, StringId name);
  void read_tree_process(Timestamp ts, std::string_view message);

  Context& context_;
  Trace& trace_;
  std::unordered_map<int64_t, SystemId> ids_;
  FirstEvents first_of_thread_;
  FirstEvents first_of_process_;
  /// Threads of one process: each with the one that made it.
  std::vector<std::pair<ThreadId, ThreadId>> siblings_;
};

/// The words of a command line, which are the fields `tag` of a message.
struct CommandLine {
  StringId program;
  StringId whole;

  static CommandLine parse(std::string_view message, Tag tag, Context& context);
};

}  // namespace weft::pftrace
