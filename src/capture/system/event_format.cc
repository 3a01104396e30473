#include "capture/system/event_format.h"

#include <event-parse.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <memory>

#include "format/system.h"

namespace weft {
namespace {

constexpr std::string_view kPrintFormat = "print fmt:";

EventField::Kind kind_of(const tep_format_field& field) {
  if ((field.flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC)) == 0) {
    return field.size <= 8 ? EventField::Kind::kNumber : EventField::Kind::kBytes;
  }
  // The library takes arrays of u8 for strings too, but they are addresses and the like.
  const std::string_view type = field.type;
  const bool is_text = (field.flags & TEP_FIELD_IS_STRING) != 0 &&
                       type.find("char") != std::string_view::npos &&
                       type.find("unsigned") == std::string_view::npos;
  return is_text ? EventField::Kind::kText : EventField::Kind::kBytes;
}

EventField::Place place_of(const tep_format_field& field) {
  if ((field.flags & TEP_FIELD_IS_RELATIVE) != 0) return EventField::Place::kRelative;
  if ((field.flags & TEP_FIELD_IS_DYNAMIC) != 0) return EventField::Place::kAbsolute;
  return EventField::Place::kInline;
}

std::vector<EventField> copy_fields(const tep_format_field* field) {
  std::vector<EventField> fields;
  for (; field != nullptr; field = field->next) {
    fields.push_back({field->name, static_cast<uint32_t>(field->offset),
                      static_cast<uint32_t>(field->size), (field->flags & TEP_FIELD_IS_SIGNED) != 0,
                      kind_of(*field), place_of(*field)});
  }
  return fields;
}

}  // namespace

RawEvent EventField::bytes(RawEvent event) const {
  ByteCursor cursor(event);
  if (place == Place::kInline) {
    cursor.take(offset);
    return cursor.take(size).rest();
  }
  const auto location = static_cast<uint32_t>(number(event));
  cursor.take((location & 0xffff) + (place == Place::kRelative ? offset + size : 0));
  return cursor.take(location >> 16).rest();
}

std::string_view EventField::text(RawEvent event) const {
  const RawEvent raw = bytes(event);
  if (raw.empty()) return {};
  const auto* characters = reinterpret_cast<const char*>(raw.data());
  return {characters, strnlen(characters, raw.size())};
}

std::optional<EventFormat> EventFormat::parse(const std::string& text) {
  // How to print the event is of no use here, and the part that the library most often fails on.
  const std::string layout =
      text.substr(0, text.find(kPrintFormat)).append(kPrintFormat).append(" \"\"\n");
  const std::unique_ptr<tep_handle, void (*)(tep_handle*)> parser(tep_alloc(), tep_free);
  tep_event* event = nullptr;
  if (!parser || tep_parse_format(parser.get(), &event, layout.data(), layout.size(), "") != 0) {
    return std::nullopt;
  }
  return EventFormat{static_cast<uint32_t>(event->id), copy_fields(event->format.common_fields),
                     copy_fields(event->format.fields)};
}

EventField EventFormat::field(std::string_view field_name) const {
  for (const auto* list : {&fields, &common_fields}) {
    const auto found = std::ranges::find(*list, field_name, &EventField::name);
    if (found != list->end()) return *found;
  }
  return {};
}

StateBits::StateBits(const std::string& format_text) {
  for (size_t at = format_text.find('{'); at != std::string::npos;
       at = format_text.find('{', at + 1)) {
    int64_t bit = 0;
    char letter = 0;
    // NOLINTNEXTLINE(cert-err34-c): the text is the kernel's, and a mismatch is noticed
    if (std::sscanf(&format_text[at], "{ %" SCNi64 " , \"%c", &bit, &letter) == 2) {
      letters_.emplace_back(bit, letter);
      named_ |= bit;
    }
  }
}

char StateBits::state_of(int64_t bits) const {
  if (bits > named_) return format::kPreempted;
  char state = 'R';
  for (const auto& [bit, letter] : letters_) {
    if ((bits & bit) == 0) continue;
    // Before 4.14: N is "adds no load", x is dead, and K and W only qualify another state.
    if (letter == 'N') return 'I';
    if (letter == 'x') return 'X';
    if (state == 'R' && letter != 'K' && letter != 'W') state = letter;
  }
  return state;
}

}  // namespace weft
