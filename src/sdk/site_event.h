#pragma once

#include <string.h>

#include "format/packer.h"
#include "sdk/gates.h"
#include "sdk/writer.h"

namespace weft::sdk {

/// The `values` and `shape` that the macros pass.
struct Arguments {
  const uint64_t* values = nullptr;
  unsigned shape = 0;

  size_t count() const { return shape & ~unsigned{WEFT_HAS_TEXT_}; }
  bool has_text() const { return (shape & WEFT_HAS_TEXT_) != 0; }
  /// At most, together with `other_words` of payload.
  size_t payload_words(size_t other_words) const {
    return has_text() ? format::kMaxPayloadWords : other_words + count();
  }
};

/// An event that is named by a site: by its id, or else by a note written with it.
class SiteEvent : public Event {
 public:
  /// `words` is the most that the payload takes, and any room needed besides.
  [[gnu::always_inline]] SiteEvent(const weft_site_& site, size_t words)
      : SiteEvent(site, format::Head::unpack(format::load<format::kAcquire>(site.id)).id, words) {}

  void add(format::RecordType type, size_t payload_words) { Event::add(type, id_, payload_words); }

  void add(format::RecordType type, std::initializer_list<format::Word> first,
           Arguments arguments) {
    format::Packer packer(payload());
    for (const format::Word word : first) packer.word(word);
    const char* key = site_.keys;
    for (size_t i = 0; i < arguments.count(); ++i) {
      if (arguments.has_text() && *key == 's') {
        packer.text(reinterpret_cast<const char*>(static_cast<uintptr_t>(arguments.values[i])));
      } else {
        packer.word(arguments.values[i]);
      }
      if (arguments.has_text()) key += strlen(key) + 1;
    }
    add(type, packer.words());
  }

 private:
  [[gnu::always_inline]] SiteEvent(const weft_site_& site, uint16_t id, size_t words)
      : Event(1 + words + (id == format::kInlineName ? format::kMaxRecordWords : 0)),
        site_(site),
        id_(id) {
    if (id != format::kInlineName || !*this) return;
    format::Packer packer(payload());
    pack_event_name(site, packer);
    add(format::RecordType::kEventName, packer.words());
  }

  const weft_site_& site_;
  uint16_t id_;
};

}  // namespace weft::sdk
