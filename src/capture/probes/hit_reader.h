#pragma once

#include <functional>
#include <vector>

#include "capture/probes/call_tracker.h"
#include "capture/system/perf_record.h"
#include "capture/system/perf_ring.h"

namespace weft::probes {

/// The samples that probes take in any process, and what all processes start, map and end.
class HitReader {
 public:
  struct Listener {
    /// The hit lacks its function and roles, which the tag tells.
    std::function<void(uint32_t tag, Hit& hit)> hit;
    std::function<void(PerfRecord&)> news;
    /// Records between these times may be lost.
    std::function<void(uint32_t cpu, Timestamp begin, Timestamp end)> overrun;
  };

  /// Throws an Error.
  explicit HitReader(uint64_t ring_bytes);

  /// For `Uprobes`.
  std::span<const File> outputs() const { return outputs_; }
  /// In order of time.
  void read_until(Timestamp time, const Listener& listener);

 private:
  std::vector<PerfRing> rings_;
  std::vector<File> outputs_;
};

}  // namespace weft::probes
