#include "sdk/catalogue.h"

#include <string.h>

#include "sdk/gates.h"
#include "sdk/process.h"
#include "sdk/writer.h"

namespace weft::sdk {
namespace {

using namespace format;

Word names[kNameWords];
uint32_t name_offsets[kMaxNames];  // as in BufferPrefix
uint32_t words_used;
uint32_t ids_used;
// Open addressing. It is at most half full, so a search always ends.
uint16_t ids_by_hash[2 * kMaxNames];

size_t size_of(const Word* note) { return 1 + size_t{Head::unpack(note[0]).words}; }

size_t first_bucket(const Word* note) {
  uint64_t hash = 0;
  for (size_t i = 0; i < size_of(note); ++i) {
    hash = (hash >> 29 ^ hash ^ note[i]) * 0x9e3779b97f4a7c15;
  }
  return (hash >> 40) % (2 * kMaxNames);
}

/// Moves `bucket` on to the one that holds `note`, or is empty, and returns what it holds.
uint16_t search(const Word* note, size_t& bucket) {
  for (;; bucket = (bucket + 1) % (2 * kMaxNames)) {
    const uint16_t id = load<kAcquire>(ids_by_hash[bucket]);
    if (id == kInlineName) return id;
    const Word* known = names + name_offsets[id] - 1;
    if (known[0] == note[0] && memcmp(known, note, size_of(note) * sizeof(Word)) == 0) return id;
  }
}

/// Takes `amount` from a counter that must not pass `limit`.
bool reserve(uint32_t& used, size_t amount, size_t limit, uint32_t& before) {
  do {
    before = load<kRelaxed>(used);
    if (before + amount > limit) return false;
  } while (!replace(used, before, static_cast<uint32_t>(before + amount)));
  return true;
}

void publish(const Buffer& buffer, uint32_t id) {
  BufferPrefix& shared = buffer.prefix();
  const uint32_t offset = load<kOrdered>(name_offsets[id]);
  if (offset == 0) return;
  memcpy(shared.names + offset - 1, names + offset - 1, size_of(names + offset - 1) * sizeof(Word));
  store<kRelease>(shared.name_offsets[id], offset);
  for (uint32_t count = 0; count <= id && !replace(shared.header.name_count, count, id + 1);) {
    count = load<kRelaxed>(shared.header.name_count);
  }
}

}  // namespace

uint16_t find_note(Draft& note) {
  size_t bucket = first_bucket(note.record());
  return search(note.record(), bucket);
}

uint16_t intern(Draft& note, Share share) {
  joined_buffer();
  const Word* record = note.record();
  size_t bucket = first_bucket(record);
  if (const uint16_t known = search(record, bucket)) return known;

  const auto eighths = static_cast<size_t>(share);
  uint32_t offset = 0;
  uint32_t id = 0;
  if (catalogue_size() >= kMaxNames / 8 * eighths ||
      !reserve(words_used, note.size(), kNameWords / 8 * eighths, offset) ||
      !reserve(ids_used, 1, kMaxNames - 1, id)) {
    return kInlineName;
  }
  ++id;
  memcpy(names + offset, record, note.size() * sizeof(Word));
  store<kOrdered>(name_offsets[id], offset + 1);
  // Asked again: weft_start may have made a buffer, and copied the catalogue, in the meantime.
  if (const Buffer* buffer = joined_buffer()) publish(*buffer, id);

  // If another thread adds the same note first, ours stays as an unused copy.
  while (!replace(ids_by_hash[bucket], kInlineName, static_cast<uint16_t>(id))) {
    if (const uint16_t known = search(record, bucket)) return known;
  }
  return static_cast<uint16_t>(id);
}

uint32_t catalogue_size() { return load<kOrdered>(ids_used) + 1; }

const Word* note_of(uint16_t id) { return names + name_offsets[id] - 1; }

uint16_t declare(Draft& note, Share share) {
  const uint16_t id = intern(note, share);
  if (id != kInlineName || !is_recording()) return id;
  Event event(note.size());
  if (event) event.append(note.record(), note.size());
  return id;
}

void publish_catalogue(const Buffer& buffer) {
  for (uint32_t id = 1; id < catalogue_size(); ++id) publish(buffer, id);
}

}  // namespace weft::sdk
