#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "capture/stacks/allowance.h"
#include "capture/stacks/python/code_history.h"
#include "capture/stacks/python/frame_chain.h"
#include "capture/stacks/python/reading.h"

namespace weft::stacks::python {

/// Reads the Python stacks of one process from outside. It neither stops nor wakes a thread.
class Interpreter {
 public:
  /// `runtime` is the address of _PyRuntime in the process.
  Interpreter(const Layout& layout, uint64_t runtime);

  /// That of a child, just after its fork.
  Interpreter fork() const { return {layout_, runtime_}; }

  /// Nothing if the thread is in no Python function, or if its frames change too fast to be read.
  /// It ends above a frame whose code may have been replaced meanwhile.
  std::optional<Reading> read(uint32_t tid);

 private:
  struct Thread {
    uint64_t state = 0;
    /// Frames lie side by side, and those in one block are copied at nearly one moment.
    Memory::Blocks frame_blocks{4096};
    Memory::Blocks code_blocks{512};
    Memory::Blocks head_blocks{64};
  };

  void find_threads_anew(uint32_t tid);
  std::optional<Reading> read_known(uint32_t tid);
  std::optional<Reading> name(uint32_t tid, Thread& thread, std::span<const RawFrame> chain);
  void make_absolute(uint32_t tid, std::string& path);

  Layout layout_;
  uint64_t runtime_;
  std::map<uint32_t, Thread> threads_;
  CodeHistory history_;
  /// Each sample of a thread that runs no Python asks for a search.
  Allowance searches_;
  Memory::Blocks search_blocks_{512};
  std::map<std::string, std::string> absolute_paths_;
};

/// The processes that run Python. Any thread may use it.
class Interpreters {
 public:
  void add(uint32_t pid, Interpreter interpreter);
  bool empty();
  /// Forgets the others.
  void keep_only(const std::function<bool(uint32_t pid)>& is_kept);

  /// A child of one that was added is taken for a fork of it: the recorder hears of that only
  /// later. If it has become another program, nothing passes the checks.
  std::optional<Reading> read(uint32_t pid, uint32_t tid);

 private:
  std::mutex mutex_;
  std::map<uint32_t, Interpreter> processes_;
  /// Root's samples are also of those that run no Python.
  HashSet<uint32_t> others_;
};

}  // namespace weft::stacks::python
