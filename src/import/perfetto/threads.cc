#include "import/perfetto/threads.h"

#include <ranges>
#include <string>

#include "import/perfetto/proto.h"

namespace weft::pftrace {
namespace {

bool is_another(uint64_t known_uuid, uint64_t uuid) {
  return known_uuid != 0 && uuid != 0 && known_uuid != uuid;
}

template <typename Row>
Id<Row> expect_events(std::vector<std::optional<MaybeTime>>& firsts, Id<Row> row) {
  firsts.resize(row.index() + 1);
  firsts.back().emplace();
  return row;
}

void note_event(std::vector<std::optional<MaybeTime>>& firsts, size_t row, Timestamp ts) {
  if (row < firsts.size() && firsts[row] == MaybeTime()) firsts[row] = ts;
}

}  // namespace

CommandLine CommandLine::parse(std::string_view message, Tag tag, Context& context) {
  CommandLine command;
  std::string words;
  for (const WireField field : Fields(message)) {
    if (field.tag != tag) continue;
    if (!words.empty()) words += ' ';
    words += field.bytes();
    if (!command.program) command.program = context.name(field.bytes());
  }
  command.whole = context.name(words);
  return command;
}

ProcessId Threads::described_process(int64_t pid, uint64_t uuid) {
  Described<Process>& latest = processes_[pid];
  if (!latest.row || is_another(latest.uuid, uuid)) {
    latest.row = expect_events(first_of_process_, builder_.add(Process{.pid = pid}));
  }
  if (uuid != 0) latest.uuid = uuid;
  return latest.row;
}

ThreadId Threads::described_thread(ProcessId process, int64_t tid, uint64_t uuid) {
  Described<Thread>& latest = threads_[tid];
  if (!latest.row || is_another(latest.uuid, uuid) || builder_[latest.row].upid != process) {
    const ThreadId row = builder_.add_thread({.upid = process, .tid = tid, .kernel_only = true});
    latest = {expect_events(first_of_thread_, row)};
  }
  if (uuid != 0) latest.uuid = uuid;
  return latest.row;
}

void Threads::note_own_event(ProcessId process, ThreadId thread, Timestamp ts) {
  note_event(first_of_process_, process.index(), ts);
  note_event(first_of_thread_, thread.index(), ts);
  if (thread) builder_.at<&Thread::kernel_only>(thread) = 0;
}

void Threads::begin_replay() {
  for (size_t row = 0; row < first_of_process_.size(); ++row) {
    if (const auto first = first_of_process_[row]) tracker_.announce(ProcessId(row), *first);
  }
  for (size_t row = 0; row < first_of_thread_.size(); ++row) {
    if (const auto first = first_of_thread_[row]) tracker_.announce(ThreadId(row), *first);
  }
}

ThreadId Threads::thread_at(Timestamp ts, int64_t tid, StringId name) {
  if (tid <= 0) return {};
  const ThreadId thread = tracker_.thread(tid, ts);
  tracker_.rename(thread, name);
  return thread;
}

ProcessId Threads::process_at(Timestamp ts, int64_t pid) {
  return pid > 0 ? tracker_.process(pid, ts) : ProcessId();
}

ThreadId Threads::add_child(Timestamp ts, int64_t tid, StringId name, ThreadId parent, Child kind) {
  if (tid <= 0) return {};
  const ThreadId child = tracker_.add_child(tid, ts, parent);
  tracker_.rename(child, name);
  if (kind == Child::kThread && parent) siblings_.emplace_back(child, parent);
  ProcessId& process = builder_.at<&Thread::upid>(child);
  if (kind == Child::kProcess && !process) process = process_at(ts, tid);
  if (kind == Child::kThread && parent && !process) process = builder_[parent].upid;
  return child;
}

ThreadId Threads::place_thread(Timestamp ts, int64_t tid, int64_t pid, StringId name) {
  if (tid <= 0) return {};
  // A tree is read from /proc some time after the events, and so may tell of a released id.
  ThreadId thread = tracker_.last_thread(tid, ts);
  const ProcessId known = builder_[thread].upid;
  if (known && pid > 0 && builder_[known].pid != MaybeInt(pid)) thread = tracker_.replace(tid, ts);
  if (!builder_[thread].upid) builder_.at<&Thread::upid>(thread) = process_at(ts, pid);
  tracker_.rename(thread, name);
  return thread;
}

void Threads::read_tree_process(Timestamp ts, std::string_view message) {
  namespace entry = proto::tree_process;
  const int32_t pid = find_field(message, entry::kPid).int32();
  const ProcessId process = process_at(ts, pid);
  if (!process) return;
  place_thread(ts, pid, pid);
  const ProcessId parent = process_at(ts, find_field(message, entry::kParentPid).int32());
  if (parent != process && !builder_[process].parent_upid) {
    builder_.at<&Process::parent_upid>(process) = parent;
  }
  const CommandLine command = CommandLine::parse(message, entry::kCmdline, context_);
  if (!command.program) return;
  tracker_.rename(process, command.program);
  if (!tracker_.has_own_name(process) || !builder_[process].cmdline) {
    builder_.at<&Process::cmdline>(process) = command.whole;
  }
}

void Threads::read_process_tree(Timestamp ts, std::string_view message) {
  namespace entry = proto::tree_thread;
  for (const WireField field : Fields(message)) {
    if (field.tag == proto::tree::kProcess) read_tree_process(ts, field.bytes());
    if (field.tag != proto::tree::kThread) continue;
    place_thread(ts, find_field(field.bytes(), entry::kTid).int32(),
                 find_field(field.bytes(), entry::kPid).int32(),
                 context_.name(find_field(field.bytes(), entry::kName).bytes()));
  }
}

void Threads::finish() {
  // A short-lived thread is in no tree, but one of its relatives may be.
  const auto inherit = [&](ThreadId heir, ThreadId from) {
    ProcessId& process = builder_.at<&Thread::upid>(heir);
    if (!process) process = builder_[from].upid;
  };
  for (const auto& [child, parent] : std::views::reverse(siblings_)) inherit(parent, child);
  for (const auto& [child, parent] : siblings_) inherit(child, parent);

  for (const Thread thread : builder_.table<Thread>().rows()) {
    if (!thread.upid || builder_[thread.upid].pid != thread.tid) continue;
    StringId& name = builder_.at<&Process::name>(thread.upid);
    if (!name) name = thread.name;
    const ProcessId parent = thread.parent_utid ? builder_[thread.parent_utid].upid : ProcessId();
    if (parent && parent != thread.upid) {
      builder_.at<&Process::parent_upid>(thread.upid) = parent;
    }
  }
}

}  // namespace weft::pftrace
