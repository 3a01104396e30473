#include "capture/system/thread_table.h"

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <utility>

#include "capture/system/origins.h"
#include "capture/system/proc.h"
#include "capture/system/system_source.h"

namespace weft {
namespace {

/// We read of a birth a little late, when the id may be another's already.
format::Origin read_origin_of_newborn(uint32_t tid, Timestamp birth) {
  const format::Origin origin = read_origin(tid);
  const auto stat = read_process_stat(tid);
  return stat && stat->start <= birth ? origin
                                      : format::Origin{.pid_namespace = format::kUnknownNamespace};
}

}  // namespace

ThreadName to_thread_name(std::string_view text) {
  ThreadName name{};
  text.copy(name.data(), name.size() - 1);
  return name;
}

void ThreadTable::Thread::add_origin(format::Packer& payload) const {
  if (origin != format::Origin()) pack_origin(origin, payload);
}

ThreadTable::ThreadTable(const SystemContext& context)
    : launcher_(context.launches_command ? static_cast<uint32_t>(getpid()) : 0) {
  if (context.attached) attached_ = KnownProcess::of(*context.attached);
}

uint32_t ThreadTable::flags_of_process(uint32_t pid, const ProcessStat& process) {
  using format::Origin;
  if ((launcher_ == 0 && !attached_) || std::cmp_equal(pid, getpid())) return 0;
  if (attached_ && std::cmp_equal(pid, attached_->pid) && process.start == attached_->start_time)
    return Origin::kSubject | Origin::kAttached;
  if (process.parent == 0) return 0;
  return process.parent == launcher_ || (*this)[process.parent].is_subject()
             ? uint32_t{Origin::kSubject}
             : 0;
}

ThreadTable::Thread& ThreadTable::look_up(uint32_t tid) {
  Thread& thread = threads_[tid];
  thread.origin = read_origin(tid);
  const auto pid = process_of(tid);
  const auto process = pid ? read_process_stat(*pid) : std::nullopt;
  if (!pid || !process) return thread;
  thread.pid = *pid;
  thread.process_start = process->start;
  thread.origin.flags = flags_of_process(*pid, *process);
  thread.name = thread.process_name = to_thread_name(process->name);
  if (tid != *pid) {
    thread.name = to_thread_name(read_process_stat(tid).value_or(ProcessStat()).name);
  }
  return thread;
}

void ThreadTable::add_child(uint32_t tid, uint32_t parent, bool is_process, Timestamp time) {
  Thread child = (*this)[parent];
  child.described_in = kNoChunk;
  child.charged_ns = 0;
  if (is_process) {
    const bool is_subject = child.is_subject() || (launcher_ != 0 && child.pid == launcher_);
    // It need not be in its parent's namespace.
    child.origin = read_origin_of_newborn(tid, time);
    child.origin.flags = is_subject ? uint32_t{format::Origin::kSubject} : 0;
    child.pid = tid;
    child.process_start = time;
    child.process_name = child.name;
  } else if (child.origin.pid_namespace != 0) {
    child.origin.inner_tid = read_origin_of_newborn(tid, time).inner_tid;
  }
  threads_[tid] = child;
}

void ThreadTable::remove_the_dead() {
  if (threads_.size() < limit_) return;
  std::erase_if(threads_, [](const auto& entry) {
    return kill(static_cast<pid_t>(entry.first), 0) != 0 && errno == ESRCH;
  });
  limit_ = 2 * threads_.size() + kSpareThreads;
}

}  // namespace weft
