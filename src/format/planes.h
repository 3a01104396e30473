// Rearranges chunks so that they compress to half the size, and faster.
//
//   the number of records, as a word | 8 planes | chunk headers and payloads, in order
//
// Plane i holds byte i of every record's head, in which a time has been replaced by its distance
// from the one before it in the chunk. Any words at all come back as they were.
#pragma once

#include "format/chunk.h"

namespace weft::format {

constexpr size_t kPlanes = sizeof(Word);

namespace detail {

/// Goes through `words` of chunks, in either direction: it looks only at what `mover` has moved.
/// `mover.copy` moves plain words, and `mover.head` a head. Each returns false to stop.
template <typename Mover>
bool walk_chunks(const Word* chunks, size_t words, Mover& mover) {
  const auto at_most = [](size_t wanted, size_t room) { return wanted < room ? wanted : room; };
  for (size_t at = 0; at < words;) {
    if (words - at < kChunkHeaderWords) return mover.copy(at, words - at);
    if (!mover.copy(at, kChunkHeaderWords)) return false;
    const auto& header = *reinterpret_cast<const ChunkHeader*>(chunks + at);
    at += kChunkHeaderWords;
    const size_t later_fields = at_most(
        header.header_words > kChunkHeaderWords ? header.header_words - kChunkHeaderWords : 0,
        words - at);
    if (!mover.copy(at, later_fields)) return false;
    at += later_fields;

    auto previous = static_cast<uint32_t>(header.begin_ticks);
    for (const size_t end = at + at_most(header.words, words - at); at < end;) {
      Word word = 0;
      if (!mover.head(at++, Word{previous} << 32, word)) return false;
      const Head head = Head::unpack(word);
      if (has_time(head.type)) previous = head.ticks;
      if (head.words == 0) continue;
      const size_t payload = at_most(head.words, end - at);
      if (!mover.copy(at, payload)) return false;
      at += payload;
    }
  }
  return true;
}

}  // namespace detail

/// Writes `words` + 1 words to `planes`, and returns the number of records. `scratch` takes
/// 2 * `words`.
inline size_t to_planes(const Word* chunks, size_t words, Word* scratch, Word* planes) {
  struct {
    const Word* chunks;
    Word* heads;
    Word* rest;

    bool copy(size_t at, size_t count) {
      for (size_t i = 0; i < count; ++i) *rest++ = chunks[at + i];
      return true;
    }
    bool head(size_t at, Word previous, Word& word) {
      word = chunks[at];
      *heads++ = has_time(Head::unpack(word).type) ? word - previous : word;
      return true;
    }
  } mover{chunks, scratch, scratch + words};
  detail::walk_chunks(chunks, words, mover);

  const auto records = static_cast<size_t>(mover.heads - scratch);
  planes[0] = records;
  auto* bytes = reinterpret_cast<unsigned char*>(planes + 1);
  for (size_t i = 0; i < records; ++i) {
    const Word head = scratch[i];
#pragma GCC unroll 8
    for (size_t plane = 0; plane < kPlanes; ++plane) {
      bytes[plane * records + i] = static_cast<unsigned char>(head >> 8 * plane);
    }
  }
  __builtin_memcpy(planes + 1 + records, scratch + words, (words - records) * sizeof(Word));
  return records;
}

/// The reverse: `planes` holds `words` + 1 words. False if they are not what to_planes writes.
inline bool from_planes(const Word* planes, size_t words, Word* chunks) {
  if (planes[0] > words) return false;
  const auto records = static_cast<size_t>(planes[0]);
  struct {
    Word* chunks;
    const unsigned char* bytes;
    size_t records;
    const Word* rest;
    const Word* rest_end;
    size_t next;

    bool copy(size_t at, size_t count) {
      if (count > static_cast<size_t>(rest_end - rest)) return false;
      for (size_t i = 0; i < count; ++i) chunks[at + i] = *rest++;
      return true;
    }
    bool head(size_t at, Word previous, Word& word) {
      if (next == records) return false;
#pragma GCC unroll 8
      for (size_t plane = 0; plane < kPlanes; ++plane) {
        word |= Word{bytes[plane * records + next]} << 8 * plane;
      }
      ++next;
      if (has_time(Head::unpack(word).type)) word += previous;
      chunks[at] = word;
      return true;
    }
  } mover{chunks,
          reinterpret_cast<const unsigned char*>(planes + 1),
          records,
          planes + 1 + records,
          planes + 1 + words,
          0};
  return detail::walk_chunks(chunks, words, mover);
}

}  // namespace weft::format
