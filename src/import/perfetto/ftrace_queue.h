#pragma once

#include <bitset>
#include <cstdint>
#include <deque>
#include <map>
#include <string_view>
#include <vector>

#include "import/perfetto/atrace.h"
#include "import/perfetto/clocks.h"
#include "import/perfetto/context.h"
#include "import/perfetto/ftrace_records.h"
#include "import/perfetto/sequence.h"

namespace weft::pftrace {

/// Perfetto's own limit.
constexpr uint32_t kMostCpus = 1024;

/// Holds one machine's ftrace events until the end of the file. They come by CPU, and far out of
/// order.
class FtraceQueue {
 public:
  struct Cpu {
    std::deque<FtraceRecord> records;
    /// The kernel's count of overwritten events, when the trace began and ended.
    uint64_t overrun_before = 0;
    uint64_t overrun_after = 0;
    /// It lacks events before this, which other CPUs may have.
    MaybeTime complete_since;
    uint64_t latest_reading = 0;
    uint32_t doubts = 0;
    uint32_t earlier_traces = 0;
  };

  FtraceQueue(Context& context, Clocks& clocks) : context_(context), clocks_(clocks) {}

  void read_bundle(DecodedBundles& bundles, uint32_t position, const IncrementalState& state);
  void read_stats(std::string_view message);
  /// A bundle of any CPU may be missing here.
  void note_lost_packets() { ++lost_packets_; }

  std::map<uint32_t, Cpu>& cpus() { return cpus_; }
  const Marker& marker(uint32_t index) const { return markers_[index]; }
  bool has(FtraceRecord::Kind kind) const { return kinds_[static_cast<size_t>(kind)]; }

 private:
  SourceClock& clock_of(const Bundle& bundle);
  void note_gap(Cpu& cpu, const Bundle& bundle, SourceClock& clock);
  void read_payload(FtraceRecord& record, const WireField& payload, const IncrementalState& state);
  ArgSetId generic_args(std::string_view message);

  Context& context_;
  Clocks& clocks_;
  std::map<uint32_t, Cpu> cpus_;
  std::deque<Marker> markers_;
  std::bitset<32> kinds_;
  uint32_t lost_packets_ = 0;
  std::vector<FtraceRecord> bundle_;  // the one being read
};

}  // namespace weft::pftrace
