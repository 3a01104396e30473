#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/hash_map.h"
#include "import/common/slice_pairs.h"
#include "import/json/event.h"
#include "import/json/recording.h"
#include "import/json/text_cache.h"

namespace weft::json {

/// Gives each phase its meaning: turns events into rows on draft tracks.
class EventRows {
 public:
  explicit EventRows(Recording& recording)
      : recording_(recording),
        builder_(recording.builder),
        tracks_(recording.tracks),
        repairs_(recording.repairs),
        pairs_(recording.builder, recording.repairs) {}

  void add(std::span<const Event> events);
  /// After the last event: ends the slices that are open, and places events that have no time.
  void finish();

 private:
  using Handler = void (EventRows::*)(const Event&, Timestamp);
  static Handler handler_of(std::string_view phase);

  void add(const Event& event);
  void add_complete(const Event& event, Timestamp ts);
  void add_begin(const Event& event, Timestamp ts);
  void add_end(const Event& event, Timestamp ts);
  void add_instant(const Event& event, Timestamp ts);
  void add_samples(const Event& event, Timestamp ts);
  void add_flow_step(const Event& event, Timestamp ts);
  void add_metadata(const Event& event);

  Slice slice_of(const Event& event, Timestamp ts);
  TrackId track_of(const Event& event);
  TrackId async_track_of(const Event& event);
  TrackId follow_across_processes(const Event& event, TrackId own);
  ArgSetId args_of(const Event& event);
  ArgValue value_of(const Leaf& leaf, const Event& event);
  StringId text(std::string_view bytes);
  bool is_usable_time(MaybeInt time, const Event& event);
  void note_span(const Event& event, Timestamp ts, Timestamp end);
  void place_events_without_time();

  Recording& recording_;
  TraceBuilder& builder_;
  Tracks& tracks_;
  Repairs& repairs_;
  SlicePairs pairs_;
  TextCache texts_;
  std::vector<SliceId> unended_;
  std::vector<uint64_t> offsets_at_zero_;
  Timestamp last_at_zero_;  // the latest end of those
  // Of the events that are not just at 0.
  Timestamp first_ = kMaxTimestamp;
  Timestamp last_ = kMinTimestamp;
  std::string key_;
  // For async events with a plain id.
  std::vector<int64_t> open_on_track_;
  HashMap<std::string, TrackId> latest_of_id_;
};

}  // namespace weft::json
