#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <unordered_map>

#include "base/units.h"

namespace weft {

/// As the kernel holds it, and padded with NULs.
using ThreadName = std::array<char, 16>;
ThreadName to_thread_name(std::string_view text);

/// What the recorder knows of the machine's living threads.
class ThreadTable {
 public:
  static constexpr uint32_t kNoChunk = UINT32_MAX;

  struct Thread {
    uint32_t pid = 0;  // 0 if it had gone before we could ask
    Timestamp process_start;
    ThreadName name{};
    ThreadName process_name{};
    /// The last chunk that has all of the above.
    uint32_t described_in = kNoChunk;
    /// What the scheduler has charged to it since it got its CPU.
    uint64_t charged_ns = 0;
  };

  /// Asks /proc about a thread that is new to it.
  Thread& operator[](uint32_t tid) {
    const auto known = threads_.find(tid);
    return known != threads_.end() ? known->second : look_up(tid);
  }

  void add_child(uint32_t tid, uint32_t parent, bool is_process, Timestamp time);
  void remove(uint32_t tid) { threads_.erase(tid); }

  /// Keeps the table small when deaths go unseen. Only while no older event waits to be written.
  void remove_the_dead();

 private:
  static constexpr size_t kSpareThreads = 4096;

  Thread& look_up(uint32_t tid);

  std::unordered_map<uint32_t, Thread> threads_;
  size_t limit_ = kSpareThreads;
};

}  // namespace weft
