// Track events, taken apart as far as that is possible without their sequence's state.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "import/perfetto/wire.h"

namespace weft::pftrace {

/// A debug annotation, or a value within one. Those within come right after it.
struct Annotation {
  /// The field of its name, or its position in an array. The tag is 0 if it has neither.
  WireField name;
  /// Its own value, if it has one. Or the event's field of a source location.
  WireField value;
  uint32_t depth = 0;

  static constexpr Tag kPosition = varint(12);
};

/// The common fields of a TrackEvent. Rare and repeated ones are read from its message when needed.
struct EventFields {
  enum class Type : uint8_t { kNone, kBegin, kEnd, kInstant, kCounter };

  /// Text, or its interned id. The tag is 0 if there is neither.
  WireField name;
  WireField category;
  uint64_t track_uuid = 0;
  uint32_t first_annotation = 0;
  uint32_t annotations = 0;
  uint32_t typed_arguments = 0;
  Type type{};
  bool has_track = false;
  bool has_several_categories = false;
  bool has_flows = false;
  bool has_extra_counters = false;
  bool has_old_times = false;
  bool has_legacy = false;
  bool has_log = false;
  bool is_malformed = false;
  bool has_bad_annotation = false;
};

/// The track events of a batch.
class DecodedEvents {
 public:
  /// Half of all events are often an end and nothing else. They share this position.
  static constexpr uint32_t kPlainEndPosition = 0;

  /// Returns its position.
  uint32_t add(std::string_view message) {
    return message == kPlainEnd ? kPlainEndPosition : add_any(message);
  }
  void clear() {
    events_.assign(1, {.type = EventFields::Type::kEnd});
    annotations_.clear();
  }

  const EventFields& operator[](uint32_t position) const { return events_[position]; }
  std::span<const Annotation> annotations_of(const EventFields& event) const {
    return std::span(annotations_).subspan(event.first_annotation, event.annotations);
  }

  /// For an event that `has_bad_annotation`: throws the BadPacket that says why.
  static void refuse_annotations(std::string_view message);

 private:
  static constexpr std::string_view kPlainEnd = "\x48\x02";

  uint32_t add_any(std::string_view message);
  void add_annotation(std::string_view message, WireField name, uint32_t depth);
  void read_old_value(std::string_view message, size_t position);
  size_t begin_annotation(WireField name, uint32_t depth);

  std::vector<EventFields> events_;
  std::vector<Annotation> annotations_;
};

}  // namespace weft::pftrace
