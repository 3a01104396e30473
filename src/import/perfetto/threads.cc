#include "import/perfetto/threads.h"

#include <algorithm>
#include <ranges>
#include <string>

#include "import/perfetto/proto.h"

namespace weft::pftrace {
namespace {

/// More than a program's clock is off from the kernel's.
constexpr Duration kClockSlack = 100 * kMicrosecond;

bool is_another(uint64_t known_uuid, uint64_t uuid) {
  return known_uuid != 0 && uuid != 0 && known_uuid != uuid;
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
  Holders<Process>& holders = ids_[pid].processes;
  if (holders.described.empty() || is_another(holders.latest_uuid, uuid)) {
    holders.described.push_back(trace_.processes.add({.pid = pid}));
  }
  if (uuid != 0) holders.latest_uuid = uuid;
  return holders.described.back();
}

ThreadId Threads::described_thread(ProcessId process, int64_t tid, uint64_t uuid) {
  Holders<Thread>& holders = ids_[tid].threads;
  if (holders.described.empty() || is_another(holders.latest_uuid, uuid) ||
      trace_.threads[holders.described.back()].upid != process) {
    holders.described.push_back(
        context_.builder.add_thread({.upid = process, .tid = tid, .kernel_only = true}));
    holders.latest_uuid = 0;
  }
  if (uuid != 0) holders.latest_uuid = uuid;
  return holders.described.back();
}

void Threads::note_own_event(ProcessId process, ThreadId thread, Timestamp ts) {
  if (process) first_of_process_.try_emplace(process.index(), ts);
  if (!thread) return;
  first_of_thread_.try_emplace(thread.index(), ts);
  trace_.threads.at<&Thread::kernel_only>(thread) = 0;
}

void Threads::begin_replay() {
  for (auto& [number, id] : ids_) std::ranges::sort(id.births);
}

template <typename Row>
Id<Row> Threads::next_described(Holders<Row>& holders, const FirstEvents& first_events,
                                const SystemId& id, Timestamp ts) {
  const auto next_birth = std::ranges::upper_bound(id.births, ts);
  while (holders.reached < holders.described.size()) {
    const Id<Row> row = holders.described[holders.reached];
    const auto first = first_events.find(row.index());
    const bool has_events = first != first_events.end();
    if (has_events && next_birth != id.births.end() && first->second + kClockSlack >= *next_birth) {
      break;
    }
    ++holders.reached;
    if (!has_events || next_birth == id.births.begin() ||
        first->second + kClockSlack >= *std::prev(next_birth)) {
      return row;
    }
  }
  return {};
}

void Threads::begin_thread(Timestamp ts, int64_t tid, SystemId& id) {
  ThreadId thread = next_described(id.threads, first_of_thread_, id, ts);
  if (!thread) thread = context_.builder.add_thread({.tid = tid, .kernel_only = true});
  id.threads.current = thread;
  id.threads.has_own_name = static_cast<bool>(trace_.threads[thread].name);
  id.is_released = false;
}

ThreadId Threads::thread_at(Timestamp ts, int64_t tid, StringId name) {
  if (tid <= 0) return {};
  SystemId& id = ids_[tid];
  if (id.is_released) id.processes.current = {};
  if (!id.threads.current || id.is_released) begin_thread(ts, tid, id);
  if (name && !id.threads.has_own_name) trace_.threads.at<&Thread::name>(id.threads.current) = name;
  return id.threads.current;
}

ProcessId Threads::process_at(Timestamp ts, int64_t pid) {
  if (pid <= 0) return {};
  SystemId& id = ids_[pid];
  Holders<Process>& holders = id.processes;
  if (holders.current) return holders.current;
  holders.current = next_described(holders, first_of_process_, id, ts);
  if (!holders.current) holders.current = trace_.processes.add({.pid = pid});
  holders.has_own_name = static_cast<bool>(trace_.processes[holders.current].name);
  return holders.current;
}

ThreadId Threads::add_child(Timestamp ts, int64_t tid, StringId name, ThreadId parent, Child kind) {
  release(tid);
  const ThreadId child = thread_at(ts, tid, name);
  if (!child) return {};
  trace_.threads.at<&Thread::start_ts>(child) = ts;
  trace_.threads.at<&Thread::parent_utid>(child) = parent;
  if (kind == Child::kThread && parent) siblings_.emplace_back(child, parent);
  ProcessId& process = trace_.threads.at<&Thread::upid>(child);
  if (kind == Child::kProcess && !process) process = process_at(ts, tid);
  if (kind == Child::kThread && parent && !process) process = trace_.threads[parent].upid;
  return child;
}

void Threads::place_thread(Timestamp ts, int64_t tid, int64_t pid, StringId name) {
  if (tid <= 0) return;
  SystemId& id = ids_[tid];
  // A tree is read from /proc some time after the events, and so may tell of a released id.
  if (!id.threads.current) begin_thread(ts, tid, id);
  const ProcessId known = trace_.threads[id.threads.current].upid;
  if (known && pid > 0 && trace_.processes[known].pid != MaybeInt(pid)) begin_thread(ts, tid, id);

  const ThreadId thread = id.threads.current;
  if (!trace_.threads[thread].upid) trace_.threads.at<&Thread::upid>(thread) = process_at(ts, pid);
  if (name && !id.threads.has_own_name) trace_.threads.at<&Thread::name>(thread) = name;
}

void Threads::read_tree_process(Timestamp ts, std::string_view message) {
  namespace entry = proto::tree_process;
  const int32_t pid = find_field(message, entry::kPid).int32();
  const ProcessId process = process_at(ts, pid);
  if (!process) return;
  place_thread(ts, pid, pid, {});
  const ProcessId parent = process_at(ts, find_field(message, entry::kParentPid).int32());
  if (parent != process && !trace_.processes[process].parent_upid) {
    trace_.processes.at<&Process::parent_upid>(process) = parent;
  }
  const CommandLine command = CommandLine::parse(message, entry::kCmdline, context_);
  if (!command.program) return;
  const bool has_own_name = ids_[pid].processes.has_own_name;
  if (!has_own_name) trace_.processes.at<&Process::name>(process) = command.program;
  if (!has_own_name || !trace_.processes[process].cmdline) {
    trace_.processes.at<&Process::cmdline>(process) = command.whole;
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
    ProcessId& process = trace_.threads.at<&Thread::upid>(heir);
    if (!process) process = trace_.threads[from].upid;
  };
  for (const auto& [child, parent] : std::views::reverse(siblings_)) inherit(parent, child);
  for (const auto& [child, parent] : siblings_) inherit(child, parent);

  for (const Thread thread : trace_.threads.rows()) {
    if (!thread.upid || trace_.processes[thread.upid].pid != thread.tid) continue;
    StringId& name = trace_.processes.at<&Process::name>(thread.upid);
    if (!name) name = thread.name;
    const ProcessId parent =
        thread.parent_utid ? trace_.threads[thread.parent_utid].upid : ProcessId();
    if (parent && parent != thread.upid) {
      trace_.processes.at<&Process::parent_upid>(thread.upid) = parent;
    }
  }
}

}  // namespace weft::pftrace
