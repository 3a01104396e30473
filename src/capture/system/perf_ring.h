#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include <functional>
#include <memory>
#include <vector>

#include "base/file.h"

namespace weft {

/// One CPU's buffer for perf's records of switches, forks, exits and renames. Every record ends
/// with its pid, tid and time.
class PerfRing {
 public:
  /// One for each CPU that is online. Throws an Error if perf is forbidden.
  static std::vector<PerfRing> open_all(uint64_t wanted_bytes);

  uint32_t cpu() const { return cpu_; }

  /// Records `tid`, and whatever it goes on to start, while the file is open. Throws an Error.
  File follow(pid_t tid) const;

  double fill() const;
  /// Appends the records to `bytes`. Returns whether the buffer may have been too full for another.
  bool take(std::vector<std::byte>& bytes);

 private:
  PerfRing(uint32_t cpu, File event, uint64_t wanted_bytes);

  uint32_t cpu_;
  File event_;
  size_t data_bytes_;
  std::unique_ptr<perf_event_mmap_page, std::function<void(void*)>> map_;
};

}  // namespace weft
