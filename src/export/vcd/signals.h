// A trace as waveforms. docs/exports.md says what each table becomes.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "trace/trace.h"

namespace weft::vcd {

using SignalId = Id<struct Signal>;

struct Signal {
  enum class Type : uint8_t { kBit, kBus, kReal, kEvent };

  /// No bus carries this, as none has 64 bits.
  static constexpr uint64_t kIdle = UINT64_MAX;

  SignalId id;
  Type type{};
  /// Fit for a VCD, and distinct within its scope.
  std::string name;
  /// Whether it goes on screen before those that are not.
  bool is_prominent = false;
};

struct Change {
  Timestamp ts;
  uint64_t value = 0;  // of a real, its bits
  SignalId signal;

  static constexpr auto fields() {
    return std::tuple{Field{"ts", &Change::ts}, Field{"value", &Change::value},
                      Field{"signal", &Change::signal}};
  }
};

/// Scopes nest two deep, as a thread does in its process.
struct Scope {
  std::vector<std::string> path;
  std::vector<Signal> signals;
};

struct Waves {
  /// In order of path, once the outermost are in the order in which they are shown.
  std::vector<Scope> scopes;
  /// Each table is in order of time, and all changes of a signal are in one.
  std::vector<Table<Change>> changes;
  int frame_bits = 0;
  /// Time 0, the first and last times, and the length of one tick.
  Timestamp zero;
  Timestamp start;
  Timestamp end;
  Duration tick = 1;

  int64_t ticks_at(Timestamp ts) const { return tick == 1 ? ts - zero : (ts - zero) / tick; }
};

constexpr int kMostFrameBits = 63;

Waves waves_of(const Trace& trace, int frame_bits);

}  // namespace weft::vcd
