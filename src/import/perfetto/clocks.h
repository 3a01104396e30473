#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "import/perfetto/context.h"

namespace weft::pftrace {

enum ClockId : uint32_t { kRealtime = 1, kMonotonic = 3, kMonotonicRaw = 5, kBoottime = 6 };

/// One of a machine's clocks.
class SourceClock {
 public:
  /// The reading that a packet's timestamp stands for. Every timestamp must pass here, in the order
  /// of the file, since it may count from the one before.
  int64_t advance(uint64_t timestamp) {
    return static_cast<int64_t>(is_incremental_ ? latest_ += timestamp : timestamp);
  }

 private:
  friend class Clocks;
  static constexpr int kUnlinked = 16;

  /// From this reading on, `toward_` is ahead by `offset`.
  struct Step {
    int64_t reading;
    Duration offset = 0;
  };

  int64_t unit_ns_ = 1;
  bool is_incremental_ = false;
  /// A sequence's own clock means nothing before its snapshot.
  bool is_defined_ = true;
  bool was_missed_ = false;
  uint64_t latest_ = 0;
  /// How many conversions lead to the trace's clock, and to which clock the first does.
  int hops_ = kUnlinked;
  const SourceClock* toward_ = nullptr;
  std::vector<Step> steps_;
};

/// Converts one machine's clocks to the trace's, by the snapshots that hold several of them. As in
/// Perfetto, an offset holds until the next snapshot.
class Clocks {
 public:
  /// It stays in place. Ids from 64 to 127 are a sequence's own.
  SourceClock& find(uint32_t id, uint32_t sequence = 0);
  /// One of ftrace's that has no id.
  SourceClock& ftrace_clock() { return clocks_[UINT64_MAX]; }

  void add_snapshot(std::string_view message, uint32_t sequence);
  void add_ftrace_snapshot(int64_t reading, int64_t boottime);

  /// Throws BadPacket.
  Timestamp to_trace_time(SourceClock& clock, int64_t reading, Context& context) {
    if (clock.hops_ == SourceClock::kUnlinked || !clock.is_defined_) [[unlikely]] {
      miss(clock, context);
    }
    int64_t ts = checked_ns(reading, clock.unit_ns_);
    for (const SourceClock* from = &clock; from->toward_ != nullptr; from = from->toward_) {
      const SourceClock::Step& latest = from->steps_.back();
      ts = checked_ns(ts, 1, ts >= latest.reading ? latest.offset : offset_at(*from, ts));
    }
    return Timestamp(checked_ns(ts, 1, context.export_marks.zero()));
  }

  /// At the end of the file. Returns whether times would come out better if it were read again,
  /// with what is known now.
  bool settle();
  TimeBase time_base() const;

 private:
  using Snapshot = std::vector<std::pair<SourceClock*, int64_t>>;

  static Duration offset_at(const SourceClock& clock, int64_t reading);
  static void link(const Snapshot& snapshot);
  void add(Snapshot snapshot);
  void link_all();
  void set_root(SourceClock& clock);
  void miss(SourceClock& clock, Context& context);

  std::map<uint64_t, SourceClock> clocks_;
  std::vector<Snapshot> snapshots_;
  /// The trace's clock. Until a snapshot names one, it is the first to be used.
  SourceClock* root_ = nullptr;
  SourceClock* primary_ = nullptr;
  bool has_boottime_ = false;
};

}  // namespace weft::pftrace
