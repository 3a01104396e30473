#pragma once

#include <initializer_list>
#include <span>
#include <vector>

#include "base/units.h"
#include "format/packer.h"

namespace weft {

/// The contents of a block of notes, in the making.
struct Notes {
  void add(std::span<const format::Word> records) {
    words.insert(words.end(), records.begin(), records.end());
  }
  void add(format::Draft& note) { add({note.record(), note.size()}); }

  void add_times(format::RecordType type, std::initializer_list<Timestamp> times) {
    format::Draft note(type);
    for (const Timestamp time : times) note.payload().word(static_cast<format::Word>(time.ns()));
    add(note);
  }

  void add_sync(const format::Sync& sync) {
    format::Draft note(format::RecordType::kSync);
    note.payload().word(sync.clock).word(sync.ticks).word(sync.before_ns).word(sync.after_ns);
    add(note);
  }

  void add_loss(format::LossKind kind, uint64_t events, uint64_t clock, uint64_t begin_ticks,
                uint64_t end_ticks) {
    format::Draft note(format::RecordType::kLoss, static_cast<uint16_t>(kind));
    note.payload().word(events).word(clock).word(begin_ticks).word(end_ticks);
    add(note);
  }

  void add_loss(format::LossKind kind, uint64_t events, Timestamp begin, Timestamp end) {
    add_loss(kind, events, format::kTraceClock, static_cast<uint64_t>(begin.ns()),
             static_cast<uint64_t>(end.ns()));
  }

  void add_metadata(const char* key, const char* value) {
    format::Draft note(format::RecordType::kMetadata);
    note.payload().text(key).text(value);
    add(note);
  }

  std::vector<format::Word> words;
};

}  // namespace weft
