#include "sdk/catalogue.h"

#include <string.h>

#include "sdk/buffer_memory.h"
#include "sdk/gates.h"
#include "sdk/process.h"
#include "sdk/writer.h"

namespace weft::sdk {
namespace {

using namespace format;

Word names[kNameWords];
uint32_t name_offsets[kMaxNames];  // as in BufferPrefix
CatalogueUse own_use;
CatalogueUse* current_use = &own_use;
/// We have the notes of other processes up to this id.
uint32_t adopted_until;
// Open addressing. It is at most half full, so a search always ends.
uint16_t ids_by_hash[2 * kMaxNames];

CatalogueUse& use() { return *load<kAcquire>(current_use); }

size_t size_of(const Word* note) { return 1 + size_t{Head::unpack(note[0]).words}; }

uint64_t hash_of(const Word* note) {
  uint64_t hash = 0;
  for (size_t i = 0; i < size_of(note); ++i) {
    hash = (hash >> 29 ^ hash ^ note[i]) * 0x9e3779b97f4a7c15;
  }
  return hash;
}

size_t first_bucket(const Word* note) { return (hash_of(note) >> 40) % (2 * kMaxNames); }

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

bool publish(const Buffer& buffer, uint32_t id) {
  BufferPrefix& shared = buffer.prefix();
  const uint32_t offset = load<kOrdered>(name_offsets[id]);
  if (offset == 0) return true;
  const Word* note = names + offset - 1;
  if (!give_memory_to_names(buffer, offset - 1 + size_of(note))) return false;
  memcpy(shared.names + offset - 1, note, size_of(note) * sizeof(Word));
  store<kRelease>(shared.name_offsets[id], offset);
  raise_to(shared.header.name_count, id + 1);
  return true;
}

/// Returns the id by which the note is found from now on: of two that are equal, the first.
uint16_t enter(uint32_t id) {
  const Word* note = names + name_offsets[id] - 1;
  for (size_t bucket = first_bucket(note);;) {
    if (const uint16_t known = search(note, bucket)) return known;
    if (replace(ids_by_hash[bucket], kInlineName, static_cast<uint16_t>(id)))
      return static_cast<uint16_t>(id);
  }
}

/// Without this, a server that forks for each request would fill the catalogue with copies.
void adopt_others_notes() {
  const Buffer* buffer = buffer_if_joined();
  if (buffer == nullptr || load<kRelaxed>(buffer->control().has_forked) == 0) return;
  const BufferPrefix& shared = buffer->prefix();
  for (uint32_t last = 0; (last = load<kRelaxed>(adopted_until)) + 1 < catalogue_size();) {
    if (!replace(adopted_until, last, last + 1)) continue;
    const uint32_t id = last + 1;
    const uint32_t offset = load<kAcquire>(shared.name_offsets[id]);
    if (offset == 0 || offset > kNameWords || load<kAcquire>(name_offsets[id]) != 0 ||
        !give_memory_to_names(*buffer, offset)) {
      continue;
    }
    const size_t words = size_of(shared.names + offset - 1);
    if (!give_memory_to_names(*buffer, offset - 1 + words)) continue;
    memcpy(names + offset - 1, shared.names + offset - 1, words * sizeof(Word));
    store<kOrdered>(name_offsets[id], offset);
    enter(id);
  }
}

}  // namespace

uint16_t find_note(Draft& note) {
  size_t bucket = first_bucket(note.record());
  if (const uint16_t known = search(note.record(), bucket)) return known;
  adopt_others_notes();
  return search(note.record(), bucket);
}

uint16_t intern(Draft& note, Share share) {
  const Buffer* joined = joined_buffer();
  if (const uint16_t known = find_note(note)) return known;

  const auto eighths = static_cast<size_t>(share);
  uint32_t offset = 0;
  uint32_t id = 0;
  if (catalogue_size() >= kMaxNames / 8 * eighths ||
      (joined != nullptr &&
       !give_memory_to_names(*joined, catalogue_bytes() / sizeof(Word) + note.size())) ||
      !reserve(use().words, note.size(), kNameWords / 8 * eighths, offset) ||
      !reserve(use().ids, 1, kMaxNames - 1, id)) {
    return kInlineName;
  }
  ++id;
  memcpy(names + offset, note.record(), note.size() * sizeof(Word));
  store<kOrdered>(name_offsets[id], offset + 1);
  // Asked again: weft_start may have made a buffer, and copied the catalogue, in the meantime.
  if (const Buffer* buffer = joined_buffer(); buffer != nullptr && !publish(*buffer, id))
    return kInlineName;
  return enter(id);
}

uint32_t catalogue_size() { return load<kOrdered>(use().ids) % kMaxNames + 1; }

size_t catalogue_bytes() { return load<kOrdered>(use().words) * sizeof(Word); }

const Word* note_of(uint16_t id) { return names + name_offsets[id] - 1; }

uint64_t hash_of_note(uint16_t id) {
  return id < kMaxNames && load<kAcquire>(name_offsets[id]) != 0 ? hash_of(note_of(id)) : 0;
}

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

void share_catalogue(const Buffer& buffer) {
  buffer.control().catalogue = own_use;
  store<kRelease>(current_use, &buffer.control().catalogue);
}

void unshare_catalogue() {
  own_use = use();
  store<kRelease>(current_use, &own_use);
}

}  // namespace weft::sdk
