#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "export/groups.h"
#include "export/perfetto/event.h"
#include "export/perfetto/packets.h"
#include "trace/trace.h"

namespace weft::perfetto {

/// Names a track of Perfetto's. As a parent, 0 is the top level.
using Uuid = uint64_t;

/// What a track of Perfetto's is in Weft's own terms; see trace/perfetto_marks.h.
struct RowOrigin {
  Uuid lane_of = 0;
  std::string_view device;
  bool is_engine = false;
};

/// Encodes Perfetto's tracks and their events. A track is described before it is used, events come
/// in order of time, and an end closes the latest begin on its track.
class TrackEventWriter {
 public:
  TrackEventWriter(const Trace& trace, const ArgSets& args, PacketWriter& packets);

  void describe_process(Uuid uuid, ProcessId upid, int32_t pid, std::string_view name,
                        std::string_view cmdline);
  void describe_thread(Uuid uuid, ThreadId utid, int32_t pid, int32_t tid, std::string_view name);
  void describe_track(Uuid uuid, Uuid parent, std::string_view name, const RowOrigin& origin);
  void describe_counter(Uuid uuid, Uuid parent, std::string_view name, std::string_view category,
                        std::string_view unit, std::string_view device);

  void begin(Uuid track, const Event& event) { write(proto::kSliceBegin, track, event); }
  void instant(Uuid track, const Event& event) { write(proto::kInstant, track, event); }
  void end(Uuid track, Timestamp ts);
  void counter(Uuid track, Timestamp ts, const Number& value);

 private:
  using EventMessage = proto::Message<proto::TrackEvent>;

  /// Perfetto keeps one for each use of text.
  struct StringTable {
    proto::InternedData field;
    std::vector<bool> written;
  };

  void write(proto::EventType type, Uuid track, const Event& event);
  void add_args(EventMessage& message, ArgSetId set);
  void add_stack(EventMessage& message, CallsiteId stack);
  template <typename Field>
  void add_text(proto::Message<Field>& message, const Text& text, StringTable& table,
                Field by_reference, Field in_place);

  const Trace& trace_;
  const ArgSets& args_;
  PacketWriter& packets_;
  StringTable categories_{proto::InternedData::kEventCategories};
  StringTable names_{proto::InternedData::kEventNames};
  StringTable arg_keys_{proto::InternedData::kDebugAnnotationNames};
  StringTable arg_values_{proto::InternedData::kDebugAnnotationStringValues};
  std::vector<bool> written_stacks_ = std::vector<bool>(trace_.callsites.size());
  Bytes new_strings_;  // the InternedData of the packet being written
};

}  // namespace weft::perfetto
