#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "import/perfetto/context.h"
#include "trace/tracker.h"

namespace weft::pftrace {

/// Tells the tracker what the packets of one machine say. Programs describe their threads while the
/// file is read, and the kernel's events follow, in order of time.
class Threads {
 public:
  explicit Threads(Context& context)
      : context_(context), builder_(context.builder), tracker_(builder_) {}

  /// The latest with this id. A second `uuid` means that another has the id now; 0 is any.
  ProcessId described_process(int64_t pid, uint64_t uuid = 0);
  ThreadId described_thread(ProcessId process, int64_t tid, uint64_t uuid = 0);
  /// Either may be none.
  void note_own_event(ProcessId process, ThreadId thread, Timestamp ts);
  void foresee_birth(int64_t tid, Timestamp ts) { tracker_.foresee_birth(tid, ts); }

  /// Ends the descriptions.
  void begin_replay();
  /// None for the idle task. The name is the kernel's, and yields to a described one.
  ThreadId thread_at(Timestamp ts, int64_t tid, StringId name = {});
  ProcessId process_at(Timestamp ts, int64_t pid);
  enum class Child : uint8_t { kUnknown, kThread, kProcess };
  ThreadId add_child(Timestamp ts, int64_t tid, StringId name, ThreadId parent, Child kind);
  /// The kernel may now give the id to another.
  void release(int64_t tid) { tracker_.release(tid, kMinTimestamp); }
  /// The thread that has this id in that process, or had it last. None for the idle task.
  ThreadId place_thread(Timestamp ts, int64_t tid, int64_t pid, StringId name = {});
  void read_process_tree(Timestamp ts, std::string_view message);
  void finish();

 private:
  /// The latest row that programs described with an id.
  template <typename Row>
  struct Described {
    Id<Row> row;
    uint64_t uuid = 0;
  };

  void read_tree_process(Timestamp ts, std::string_view message);

  Context& context_;
  TraceBuilder& builder_;
  Tracker tracker_;
  std::unordered_map<int64_t, Described<Process>> processes_;
  std::unordered_map<int64_t, Described<Thread>> threads_;
  /// The first event of each described row, by the row's index. Those of other machines have none.
  std::vector<std::optional<MaybeTime>> first_of_process_;
  std::vector<std::optional<MaybeTime>> first_of_thread_;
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
