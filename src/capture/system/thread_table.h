#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <unordered_map>

#include "base/processes.h"
#include "base/units.h"
#include "format/origins.h"
#include "format/packer.h"

namespace weft {

struct SystemContext;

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
    format::Origin origin;
    /// The last chunk that has all of the above.
    uint32_t described_in = kNoChunk;
    /// What the scheduler has charged to it since it got its CPU.
    uint64_t charged_ns = 0;

    /// Whether the recording is made for its process.
    bool is_subject() const { return (origin.flags & format::Origin::kSubject) != 0; }
    /// What follows the names in its kThreadInfo.
    void add_origin(format::Packer& payload) const;
  };

  ThreadTable() = default;
  explicit ThreadTable(const SystemContext& context);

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
  uint32_t flags_of_process(uint32_t pid, const ProcessStat& process);

  /// Our own pid if we launch a command, and else 0.
  uint32_t launcher_ = 0;
  std::optional<KnownProcess> attached_;
  std::unordered_map<uint32_t, Thread> threads_;
  size_t limit_ = kSpareThreads;
};

}  // namespace weft
