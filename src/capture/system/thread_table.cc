#include "capture/system/thread_table.h"

#include <cerrno>
#include <csignal>

#include "base/processes.h"
#include "capture/system/proc.h"

namespace weft {

ThreadName to_thread_name(std::string_view text) {
  ThreadName name{};
  text.copy(name.data(), name.size() - 1);
  return name;
}

ThreadTable::Thread& ThreadTable::look_up(uint32_t tid) {
  Thread& thread = threads_[tid];
  const auto pid = process_of(tid);
  const auto process = pid ? read_process_stat(*pid) : std::nullopt;
  if (!pid || !process) return thread;
  thread.pid = *pid;
  thread.process_start = process->start;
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
    child.pid = tid;
    child.process_start = time;
    child.process_name = child.name;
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
