#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "import/common/flows.h"
#include "import/common/limits.h"
#include "import/common/repairs.h"
#include "import/common/slice_pairs.h"
#include "import/perfetto/export_marks.h"
#include "import/perfetto/stacks.h"
#include "import/perfetto/wire.h"
#include "trace/builder.h"

namespace weft::pftrace {

/// Spreads ids, which are often addresses, over a hash table.
struct IdHash {
  size_t operator()(uint64_t id) const noexcept {
    id = (id ^ id >> 32) * 0x9e3779b97f4a7c15;
    return static_cast<size_t>(id ^ id >> 32);
  }
};

/// Throws BadPacket unless `count * unit_ns + base` is within the limit of times.
inline Duration checked_ns(int64_t count, int64_t unit_ns = 1, int64_t base = 0) {
  int64_t ns = 0;
  if (__builtin_mul_overflow(count, unit_ns, &ns) || __builtin_add_overflow(ns, base, &ns) ||
      !limits::is_valid_time(ns)) [[unlikely]] {
    throw BadPacket{"event_beyond_limit", "a time of 2^62 ns or more"};
  }
  return ns;
}

/// What a slice or instant came from: the row, or the end of a slice that is yet to be paired.
struct EventRow {
  SliceId slice;
  InstantId instant;
  Id<SliceEnd> end;
};

/// What all parts of the reader share during one pass over a file.
class Context {
 public:
  Context(TraceBuilder& trace_builder, Repairs& file_repairs)
      : builder(trace_builder), repairs(file_repairs), pairs(builder, repairs) {}

  TraceBuilder& builder;
  Repairs& repairs;
  SlicePairs pairs;
  ExportMarks export_marks;
  Stacks stacks{*this};
  /// Of the packet being read.
  uint64_t place = 0;
  /// How many traces were joined to the file before this one, and how often it was damaged.
  uint32_t earlier_traces = 0;
  uint32_t damages = 0;

  /// Throws BadPacket if it is too long.
  StringId text(std::string_view bytes);
  /// The same, but none if it is empty.
  StringId name(std::string_view bytes) { return bytes.empty() ? StringId() : text(bytes); }
  void add_metadata(std::string_view key, std::string_view value);

  void note(const Repair& repair, std::string_view detail = {}) {
    repairs.note(repair, place, detail);
  }
  void note_damage(const Repair& repair, std::string_view detail = {});
  void note_cut();

  /// Takes in the time of an event.
  void see(Timestamp ts) {
    first_ = std::min(first_, ts);
    last_ = std::max(last_, ts);
  }
  bool has_events() const { return first_ <= last_; }
  Timestamp first() const { return has_events() ? first_ : Timestamp(); }
  Timestamp last() const { return has_events() ? last_ : Timestamp(); }

  /// The loss is cut to the time of the events, so its ends may be kAtStart or kAtEnd.
  void add_loss(const Loss& loss, Timestamp from, Timestamp to) {
    losses_.push_back({loss, from, to});
  }
  /// Whether the events may stop before the recording did.
  bool lacks_end() const;

  /// Bound to `row`, if that is anything.
  void add_flow_step(FlowStep step, const EventRow& row);
  /// What the CPU time of its thread was at the begin or end of a slice.
  void add_cpu_time(const EventRow& row, Duration cpu_time);

  /// Pairs the slices, adds the callsites and losses, and hands over the steps of all flows.
  std::vector<FlowStep> finish();

  static constexpr Timestamp kAtStart = kMinTimestamp;
  static constexpr Timestamp kAtEnd = kMaxTimestamp;

 private:
  struct OpenLoss {
    Loss loss;
    Timestamp from;
    Timestamp to;
  };

  void add_cpu_durations();

  Timestamp first_ = kAtEnd;
  Timestamp last_ = kAtStart;
  std::vector<OpenLoss> losses_;
  std::vector<FlowStep> flow_steps_;
  std::vector<std::pair<size_t, Id<SliceEnd>>> steps_at_ends_;
  std::vector<MaybeInt> cpu_at_begins_;  // by slice
  std::vector<std::pair<Id<SliceEnd>, Duration>> cpu_at_ends_;
};

/// The argument that holds how long a slice's thread was on a CPU.
constexpr std::string_view kCpuDurationKey = "thread_dur";

}  // namespace weft::pftrace
