// The payloads of the records in which the recorder tells what the machine did.
#pragma once

#include "format/record.h"

namespace weft::format {

/// Whose switches a system source holds.
enum class SystemScope : uint16_t { kNoThreads = 0, kOwnThreads = 1, kAllThreads = 2 };

// What may stand in place of a tid.
constexpr uint32_t kIdleThread = 0;
constexpr uint32_t kInterruptContext = 0xfffffffe;
constexpr uint32_t kUnknownThread = 0xffffffff;

constexpr Word kNoCpu = ~Word{0};
constexpr int16_t kUnknownPriority = INT16_MIN;

/// A thread leaves a CPU in one of the states of ps(1), or in this one.
constexpr char kPreempted = '+';
constexpr bool is_dead(char state) { return state == 'X' || state == 'Z'; }

struct Switch {
  uint32_t next;
  int16_t priority;  // of `next`
  char state;        // of the thread that leaves
  char unused;
};

struct ThreadPair {
  uint32_t thread;
  uint32_t cause;
};

enum class InterruptKind : uint8_t { kHard = 0, kSoft = 1 };

struct InterruptEnd {
  uint32_t name;
  uint32_t duration_ns;
};

struct TracepointHit {
  uint32_t name;
  uint32_t thread;
};

static_assert(sizeof(Switch) == sizeof(Word) && sizeof(ThreadPair) == sizeof(Word) &&
              sizeof(InterruptEnd) == sizeof(Word) && sizeof(TracepointHit) == sizeof(Word));

// The categories of the counters that Perfetto has tracks of its own for.
constexpr const char* kFrequencyCategory = "cpufreq";
constexpr const char* kIdleCategory = "cpuidle";

}  // namespace weft::format
