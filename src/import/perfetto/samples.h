#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "import/perfetto/context.h"

namespace weft::pftrace {

class Sequence;

/// What makes a writer take its samples.
struct Timebase {
  /// Otherwise it counts something else, such as page faults, and says nothing of where time goes.
  bool is_running_time = true;
  MaybeInt period_ns;

  /// Of a PerfSampleDefaults.
  static Timebase parse(std::string_view defaults);
};

/// Holds one machine's samples until the kernel's events can tell whose they are.
class SampleQueue {
 public:
  struct Sample {
    StackSample row;
    int32_t pid = 0;
    int32_t tid = 0;
  };

  explicit SampleQueue(Context& context) : context_(context) {}

  /// Throws BadPacket.
  void read(const WireField& payload, MaybeTime ts, Sequence& sequence);
  /// All of them, in order of time.
  std::vector<Sample> take();
  uint32_t cpu_count() const { return cpu_count_; }

 private:
  Context& context_;
  std::vector<Sample> samples_;
  uint32_t cpu_count_ = 0;
};

}  // namespace weft::pftrace
