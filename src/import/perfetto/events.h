// Track events: the slices, instants, counters, flows and logs that programs write.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "import/perfetto/annotations.h"
#include "import/perfetto/clocks.h"
#include "import/perfetto/context.h"
#include "import/perfetto/event_fields.h"
#include "import/perfetto/packet.h"
#include "import/perfetto/sequence.h"
#include "import/perfetto/threads.h"
#include "import/perfetto/tracks.h"

namespace weft::pftrace {

/// A track event, with what its sequence and the packets before it tell.
struct TrackEvent {
  const EventFields& fields;
  std::string_view message;
  EventFields::Type type{};
  Timestamp ts;
  DescribedTrack* track = nullptr;
  MaybeInt cpu_time;
  StringId name;
  StringId category;
  ArgSetId args;
  EventRow row;
};

/// The part of an event that has the form of Chrome's JSON.
struct LegacyEvent {
  char phase = 0;
  std::optional<uint64_t> id;
  bool is_id_local = false;
  StringId id_scope;
  std::optional<uint64_t> bind_id;
  uint64_t flow_direction = 0;
  bool binds_to_enclosing = false;
  uint64_t instant_scope = 0;
  int64_t duration_us = 0;
  MaybeInt cpu_duration_us;
  MaybeInt pid;
  MaybeInt tid;
};

class EventReader {
 public:
  EventReader(Context& context, Clocks& clocks, Threads& threads, Tracks& tracks)
      : context_(context), clocks_(clocks), threads_(threads), tracks_(tracks) {}

  /// `ts` is the packet's. Throws BadPacket.
  [[gnu::always_inline]] void read(const Packet& packet, const DecodedEvents& decoded, MaybeTime ts,
                                   Sequence& sequence) {
    const DescribedTrack* own = sequence.state.defaults.track;
    if (packet.decoded != DecodedEvents::kPlainEndPosition || !ts || own == nullptr ||
        !own->track || own->identity.counter) {
      return read_any(packet, decoded, ts, sequence);
    }
    sequence.see_event(*ts, context_);
    context_.pairs.end({.ts = *ts, .place = context_.place, .track_id = own->track});
  }

 private:
  struct Owner {
    ProcessId process;
    ThreadId thread;
  };

  /// The values of other counters that come with an event.
  struct Extras {
    std::vector<uint64_t> uuids;
    std::vector<uint64_t> values;
  };

  void read_any(const Packet& packet, const DecodedEvents& decoded, MaybeTime ts,
                Sequence& sequence);
  StringId all_categories(std::string_view message, const IncrementalState& state);
  MaybeTime read_old_times(TrackEvent& event, IncrementalState& state);
  TrackId track_of(const TrackEvent& event, const Sequence& sequence);
  void add_row(TrackEvent& event, TrackId track);
  void add_flow_steps(const TrackEvent& event);
  void add_log(const TrackEvent& event, TrackId track, const IncrementalState& state);

  void read_counter(const TrackEvent& event, IncrementalState& state);
  void read_extra_counters(TrackEvent& event, IncrementalState& state);
  Number counter_value(const DescribedTrack& track, Number value, IncrementalState& state);

  // In legacy_events.cc.
  void read_legacy(TrackEvent& event, Sequence& sequence);
  Owner owner_of(const TrackEvent& event, const LegacyEvent& legacy, const Sequence& sequence);
  TrackId legacy_track(const TrackEvent& event, const LegacyEvent& legacy, const Owner& owner);
  TrackId legacy_async_track(const TrackEvent& event, const LegacyEvent& legacy,
                             const Owner& owner);
  void add_complete(TrackEvent& event, const LegacyEvent& legacy, TrackId track);
  void add_legacy_flow(const TrackEvent& event, const LegacyEvent& legacy, const Owner& owner);
  void add_legacy_counters(const TrackEvent& event, const Owner& owner);
  void add_async_step(const TrackEvent& event, TrackId track);
  void read_legacy_metadata(const TrackEvent& event, const Owner& owner);

  Context& context_;
  Clocks& clocks_;
  Threads& threads_;
  Tracks& tracks_;
  Annotations annotations_{context_};
  Extras whole_extras_;
  Extras real_extras_;
};

}  // namespace weft::pftrace
