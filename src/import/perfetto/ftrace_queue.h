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
#include "import/perfetto/sequence.h"

namespace weft::pftrace {

/// Perfetto's own limit.
constexpr uint32_t kMostCpus = 1024;

/// One of the kernel's events, while it waits for those of the other CPUs.
struct FtraceRecord {
  /// With what `subject`, `name` and `value` hold.
  enum class Kind : uint8_t {
    kSwitch,       // the next thread; the state of the one that leaves
    kWaking,       // the thread
    kWakeup,       // the thread
    kWakeupNew,    // the thread
    kNewTask,      // the child; whether it is a thread
    kFork,         // the child
    kRename,       // the thread; its row in kernel_event
    kExit,         // the thread
    kFree,         // the thread
    kIrqEntry,     // the number
    kIrqExit,      // the number
    kSoftEntry,    // the vector
    kSoftExit,     // the vector
    kFrequency,    // the CPU; kHz
    kIdle,         // the CPU; the state
    kTemperature,  // the zone's name; thousandths of a degree
    kMarker,       // its index
    kOther,        // its row in kernel_event
    kGap,          // the CPU's events are missing until its next; a LossReason, if they were lost
  };
  /// In compact events, the thread that runs is left to be inferred.
  static constexpr int32_t kWhoeverRuns = -1;

  Timestamp ts;
  Kind kind{};
  uint8_t flags = 0;
  int16_t priority = 0;
  int32_t running = kWhoeverRuns;
  int32_t subject = 0;
  StringId name;
  StringId running_name;
  uint32_t value = 0;
};
static_assert(sizeof(FtraceRecord) == 32);

/// Decodes one machine's bundles of ftrace events. They come by CPU, and far out of order.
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

  void read_bundle(std::string_view message, const IncrementalState& state);
  void read_stats(std::string_view message);
  /// A bundle of any CPU may be missing here.
  void note_lost_packets() { ++lost_packets_; }

  std::map<uint32_t, Cpu>& cpus() { return cpus_; }
  const Marker& marker(uint32_t index) const { return markers_[index]; }
  bool has(FtraceRecord::Kind kind) const { return kinds_[static_cast<size_t>(kind)]; }

 private:
  SourceClock& clock_of(std::string_view bundle);
  Timestamp time_of(uint64_t reading);
  void note_gap(Cpu& cpu, std::string_view bundle);
  void read_compact(std::string_view message);
  void read_event(std::string_view message, const IncrementalState& state);
  bool read_payload(FtraceRecord& record, const WireField& payload, const IncrementalState& state);
  ArgSetId generic_args(std::string_view message);

  Context& context_;
  Clocks& clocks_;
  std::map<uint32_t, Cpu> cpus_;
  std::deque<Marker> markers_;
  std::bitset<32> kinds_;
  uint32_t lost_packets_ = 0;

  // Of the bundle being read.
  SourceClock* clock_ = nullptr;
  uint64_t latest_reading_ = 0;
  std::vector<FtraceRecord> bundle_;
};

}  // namespace weft::pftrace
