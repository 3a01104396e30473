// A chunk is a header and then the records of one writer. It can be read without those before it:
// the header gives the epoch, and its first records the context: any kForked, and then the
// kStillOpen ones, outermost first.
#pragma once

#include "format/record.h"

namespace weft::format {

enum ChunkFlag : uint16_t {
  kSealed = 1 << 0,       // complete
  kThreadEnded = 1 << 1,  // at `end_ticks`
  kBackdated = 1 << 2,    // some records tell of times before `begin_ticks`
  kFollowed = 1 << 3,     // in a buffer: another chunk comes straight after this one
  kResumed = 1 << 4,      // a new writer for a thread that has ended, and traces from a destructor
  kContinues = 1 << 5,    // follows the writer's previous chunk, whatever its sequence and piece
  kLongAgo = 1 << 6,      // with kBackdated: those times may lie anywhere in the recording
};

/// The flags that a block takes from its chunks.
constexpr uint16_t kBlockFlags = kBackdated | kLongAgo;

struct ChunkHeader {
  uint32_t words;  // of records; a record exists once this counts it
  uint16_t header_words;
  uint16_t flags;
  uint32_t writer;    // unique within its source
  uint32_t sequence;  // counts the writer's chunks from 0
  uint64_t clock;
  uint64_t begin_ticks;
  uint64_t end_ticks;  // where the writer's next chunk begins; 0 while open
  uint64_t lost;       // events that came while this chunk was full and no other was free
  uint64_t lost_begin_ticks;
  uint64_t lost_end_ticks;
  uint32_t thread;  // tid, or the number of a device's core
  uint32_t piece;   // a chunk that is saved while open goes into a file in pieces, counted from 0
  char thread_name[16];  // empty if the writer does not know it
};

constexpr size_t kChunkHeaderWords = 11;
static_assert(sizeof(ChunkHeader) == kChunkHeaderWords * sizeof(Word));

/// The time of the last of `words` of records, in a chunk that begins at `ticks`.
inline uint64_t last_ticks_of(uint64_t ticks, const Word* records, size_t words) {
  uint64_t epoch = ticks >> 32;
  for (size_t at = 0; at < words;) {
    const Head head = Head::unpack(records[at]);
    if (head.type == RecordType::kEpoch) epoch = head.ticks;
    if (has_time(head.type)) ticks = epoch << 32 | head.ticks;
    at += 1 + head.words;
  }
  return ticks;
}

constexpr size_t kForkedWords = 1 + sizeof(ForkedProcess) / sizeof(Word);
/// The id in the head of a kForked whose pid is not of its source's pid namespace.
constexpr uint16_t kInOtherNamespace = 1;

/// Scopes nested deeper than this are counted as lost.
constexpr uint32_t kMaxDepth = 256;

/// A scope that has begun and not ended.
struct OpenScope {
  Word head;
  uint64_t epoch;
  uint64_t subject;  // the frame or task
};

constexpr size_t kOpenScopeWords = sizeof(OpenScope) / sizeof(Word);

/// Writes the kStillOpen record for `scope`, of kOpenScopeWords.
inline void write_still_open(const OpenScope& scope, Word* record) {
  const Head begin = Head::unpack(scope.head);
  record[0] = Head{RecordType::kStillOpen, 2, begin.id, static_cast<uint32_t>(begin.type)}.pack();
  record[1] = scope.epoch << 32 | begin.ticks;
  record[2] = begin.type == RecordType::kBegin ? 0 : scope.subject;
}

inline OpenScope read_still_open(Head head, uint64_t ticks, uint64_t subject) {
  return {
      Head{static_cast<RecordType>(head.ticks), 0, head.id, static_cast<uint32_t>(ticks)}.pack(),
      ticks >> 32, subject};
}

}  // namespace weft::format
