#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include <functional>
#include <memory>
#include <vector>

#include "base/file.h"

namespace weft {

/// An event that counts nothing and needs no privilege, for others to start from. Its records have
/// a pid, a tid and the trace time. A sample may add any field that comes after those.
perf_event_attr plain_perf_event();

/// It has no descriptor if the kernel refuses, and errno tells why. `tid` is -1 for every thread.
File open_perf_event(perf_event_attr event, pid_t tid, uint32_t cpu);

/// One CPU's buffer for perf's records.
class PerfRing {
 public:
  /// One for each CPU that is online, all of one size: less than wanted, if the user may not lock
  /// that much memory. Throws an Error if perf is forbidden.
  static std::vector<PerfRing> open_all(uint64_t wanted_bytes);

  uint32_t cpu() const { return cpu_; }
  /// For poll(2), which wakes as the events' `wakeup_events` say.
  int descriptor() const { return event_.descriptor(); }

  /// Records `event` of `tid` on this CPU, while the file is open. Throws an Error.
  File follow(pid_t tid, const perf_event_attr& event) const;

  size_t capacity_bytes() const { return data_bytes_; }
  size_t room_bytes() const;
  double fill() const;
  /// The oldest record, in place if it can be, until `pop` removes it. Empty if there is none.
  std::span<const std::byte> peek();
  void pop();
  /// Appends the records to `bytes`. Returns whether the buffer may have been too full for another.
  bool take(std::vector<std::byte>& bytes);

  /// Shows whose each sample from `position` on is, and moves that to the end. It removes none, so
  /// a second thread may call it.
  void glance_at_samples(uint64_t& position,
                         const std::function<void(uint32_t pid, uint32_t tid)>& visit) const;

 private:
  PerfRing(uint32_t cpu, File event) : cpu_(cpu), event_(std::move(event)) {}

  bool map(size_t data_bytes);
  const std::byte* data() const;
  size_t record_bytes(uint64_t position) const;
  void copy(uint64_t position, size_t size, std::vector<std::byte>& bytes) const;

  uint32_t cpu_;
  File event_;
  size_t data_bytes_ = 0;
  std::unique_ptr<perf_event_mmap_page, std::function<void(void*)>> map_;
  /// The oldest record, if it goes on at the start of the buffer.
  std::vector<std::byte> joined_;
};

}  // namespace weft
