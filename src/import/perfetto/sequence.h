#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/hash_map.h"
#include "import/perfetto/clocks.h"
#include "import/perfetto/context.h"
#include "import/perfetto/samples.h"

namespace weft::pftrace {

struct DescribedTrack;

/// Text by its id. Most writers count ids from 1, and those are found without hashing.
class InternedTexts {
 public:
  void add(std::string_view entry, Context& context);
  /// None, with a warning, if the file has not given it.
  StringId find(uint64_t iid, Context& context) const {
    if (iid < counted_.size() && counted_[iid]) return counted_[iid];
    return find_scattered(iid, context);
  }
  /// Of a field that holds either the text or its id. None if it is missing or empty.
  StringId text_of(const WireField& field, Context& context) const {
    if (field.tag == 0) return {};
    return is_sized(field.tag) ? context.name(field.bytes()) : find(field.value, context);
  }
  bool empty() const { return size_ == 0; }

 private:
  StringId find_scattered(uint64_t iid, Context& context) const;

  std::vector<StringId> counted_;
  HashMap<uint64_t, StringId> scattered_;
  size_t size_ = 0;
};

struct SourceLocation {
  StringId file;
  StringId function;
  MaybeInt line;

  static SourceLocation parse(std::string_view message, Context& context);
};

/// What a writer's packets leave out because earlier ones said it.
struct IncrementalState {
  InternedTexts categories;
  InternedTexts event_names;
  InternedTexts annotation_names;
  InternedTexts annotation_strings;
  InternedTexts log_bodies;
  InternedTexts kernel_symbols;
  InternedStacks stacks;
  HashMap<uint64_t, SourceLocation> sources;
  HashMap<uint64_t, Number> counter_sums;

  struct Defaults {
    SourceClock* clock = nullptr;
    DescribedTrack* track = nullptr;
    std::vector<uint64_t> extra_counters;
    std::vector<uint64_t> extra_real_counters;
    Timebase timebase;
  } defaults;

  // Before there were tracks and delta clocks, a thread's descriptor began its sequence.
  MaybeInt monotonic_ns;
  MaybeInt cpu_ns;

  void intern(std::string_view message, Context& context);
};

/// The packets of one writer, which is mostly a thread.
class Sequence {
 public:
  IncrementalState state;
  /// Whose descriptor it had last.
  ThreadId thread;
  bool has_packets = false;
  /// Packets that need the state are of no use from a loss until the state is cleared.
  bool is_state_whole = false;
  bool has_ftrace = false;

  void lose_packets(Context& context);
  void skip_packet(Context& context);
  void see_event(Timestamp ts, Context& context) {
    if (gap_) [[unlikely]] {
      close_gap(ts, context);
    }
    latest_ = ts;
    context.see(ts);
  }
  /// Adds the loss, if there is one.
  void close_gap(Timestamp ts, Context& context);

 private:
  Timestamp latest_ = Context::kAtStart;
  std::optional<LossReason> gap_;
};

}  // namespace weft::pftrace
