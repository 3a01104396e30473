#include "import/perfetto/event_fields.h"

#include <algorithm>

#include "import/common/limits.h"
#include "import/perfetto/proto.h"

namespace weft::pftrace {

uint32_t DecodedEvents::add_any(std::string_view message) {
  namespace tags = proto::event;
  EventFields& event = events_.emplace_back();
  event.first_annotation = static_cast<uint32_t>(annotations_.size());
  WireField field;
  for (WireCursor cursor(message); !cursor.at_end();) {
    if (!cursor.read_field(field)) {
      event.is_malformed = true;
      break;
    }
    switch (field.tag) {
      case tags::kType:
        event.type = static_cast<EventFields::Type>(std::min<uint64_t>(field.value, 255));
        break;
      case tags::kNameIid:
      case tags::kName: event.name = field; break;
      case tags::kCategoryIid:
      case tags::kCategory:
        event.has_several_categories |= event.category.tag != 0;
        event.category = field;
        break;
      case sized(number_of(tags::kCategoryIid)): event.has_several_categories = true; break;
      case tags::kTrackUuid:
        event.track_uuid = field.value;
        event.has_track = true;
        break;
      case tags::kAnnotation: try { add_annotation(field.bytes(), {}, 0);
        } catch (const BadPacket&) {
          event.has_bad_annotation = true;
        }
        break;
      case tags::kSource:
      case tags::kSourceIid:
      case tags::kTaskExecution: annotations_.push_back({.value = field}); break;
      case tags::kLegacy: event.has_legacy = true; break;
      case tags::kLogMessage: event.has_log = true; break;
      case tags::kDeltaUs:
      case tags::kAbsoluteUs:
      case tags::kCpuDeltaUs:
      case tags::kCpuAbsoluteUs: event.has_old_times = true; break;
      default:
        // These are repeated, and so may be packed.
        switch (number_of(field.tag)) {
          case number_of(tags::kFlowId):
          case number_of(tags::kFlowEnd):
          case number_of(tags::kOldFlowId):
          case number_of(tags::kOldFlowEnd): event.has_flows = true; break;
          case number_of(tags::kExtraValue):
          case number_of(tags::kExtraRealValue): event.has_extra_counters = true; break;
          case number_of(tags::kExtraUuid):
          case number_of(tags::kExtraRealUuid): break;
          default: event.typed_arguments += is_sized(field.tag) ? 1 : 0;
        }
    }
  }
  event.annotations = static_cast<uint32_t>(annotations_.size()) - event.first_annotation;
  return static_cast<uint32_t>(events_.size() - 1);
}

void DecodedEvents::refuse_annotations(std::string_view message) {
  for (const WireField field : Fields(message)) {
    if (field.tag == proto::event::kAnnotation)
      DecodedEvents().add_annotation(field.bytes(), {}, 0);
  }
}

size_t DecodedEvents::begin_annotation(WireField name, uint32_t depth) {
  if (depth > limits::kNesting) {
    throw BadPacket{"event_beyond_limit", "arguments nested over 128 deep"};
  }
  annotations_.push_back({.name = name, .depth = depth});
  return annotations_.size() - 1;
}

void DecodedEvents::add_annotation(std::string_view message, WireField name, uint32_t depth) {
  namespace tags = proto::annotation;
  const size_t position = begin_annotation(name, depth);
  uint64_t elements = 0;
  for (const WireField field : Fields(message)) {
    switch (field.tag) {
      case tags::kName:
      case tags::kNameIid:
        if (annotations_[position].name.tag == 0) annotations_[position].name = field;
        break;
      case tags::kBool:
      case tags::kUint:
      case tags::kInt:
      case tags::kPointer:
      case tags::kReal:
      case tags::kString:
      case tags::kStringIid:
      case tags::kJson:
      case tags::kProto: annotations_[position].value = field; break;
      case tags::kEntry: add_annotation(field.bytes(), {}, depth + 1); break;
      case tags::kElement:
        add_annotation(field.bytes(), {.tag = Annotation::kPosition, .value = elements++},
                       depth + 1);
        break;
      case tags::kNested: read_old_value(field.bytes(), position); break;
      default: break;
    }
  }
}

void DecodedEvents::read_old_value(std::string_view message, size_t position) {
  namespace nested = proto::nested;
  namespace tags = proto::annotation;
  std::vector<WireField> keys;
  for (const WireField field : Fields(message)) {
    if (field.tag == nested::kKey) keys.push_back(field);
  }
  size_t entries = 0;
  uint64_t elements = 0;
  for (const WireField field : Fields(message)) {
    const auto take_as = [&](Tag tag) {
      annotations_[position].value = {tag, field.size, field.value};
    };
    const auto read_inner = [&](WireField name) {
      read_old_value(field.bytes(), begin_annotation(name, annotations_[position].depth + 1));
    };
    switch (field.tag) {
      case nested::kBool: take_as(tags::kBool); break;
      case nested::kInt: take_as(tags::kInt); break;
      case nested::kReal: take_as(tags::kReal); break;
      case nested::kString: take_as(tags::kString); break;
      case nested::kEntry:
        if (entries == keys.size()) throw_malformed("a value of a dictionary has no key");
        read_inner(keys[entries++]);
        break;
      case nested::kElement: read_inner({.tag = Annotation::kPosition, .value = elements++}); break;
      default: break;
    }
  }
}

}  // namespace weft::pftrace
