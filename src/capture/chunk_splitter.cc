#include "capture/chunk_splitter.h"

#include <algorithm>
#include <utility>

#include "base/byte_cursor.h"

namespace weft {

using namespace format;

void ChunkSplitter::take(Words slot, uint64_t alive_ticks, bool last, const Emit& emit) {
  while (chunk_offset_ + kChunkHeaderWords <= slot.size()) {
    const auto& header = *reinterpret_cast<const ChunkHeader*>(&slot[chunk_offset_]);
    const Words after_header = slot.subspan(chunk_offset_ + kChunkHeaderWords);
    if (header.words > after_header.size() || header.words < taken_.words) return;
    take_chunk(header, after_header.first(header.words), alive_ticks, last, emit);
    if ((header.flags & kSealed) == 0) return;
    chunk_offset_ += kChunkHeaderWords + header.words;
    taken_ = {};
  }
}

void ChunkSplitter::skip(Words slot, size_t words, uint64_t lost, uint64_t now_ticks) {
  while (chunk_offset_ + kChunkHeaderWords <= std::min(words, slot.size())) {
    const auto& header = *reinterpret_cast<const ChunkHeader*>(&slot[chunk_offset_]);
    const size_t first = chunk_offset_ + kChunkHeaderWords;
    if (header.words > slot.size() - first) return;
    if ((header.flags & kSealed) != 0 && first + header.words < words) {
      chunk_offset_ = first + header.words;
      continue;
    }
    taken_ = {.pieces = 1,
              .skipped = true,
              .words = std::min<size_t>(header.words, words - first),
              .lost = std::min(lost, header.lost),
              .lost_end_ticks = now_ticks,
              .ticks = header.begin_ticks};
    follow(slot.subspan(first, taken_.words));
    taken_.ticks = std::max(taken_.ticks, now_ticks);
    return;
  }
}

void ChunkSplitter::take_chunk(ChunkHeader header, Words records, uint64_t alive_ticks, bool last,
                               const Emit& emit) {
  const bool sealed = (header.flags & kSealed) != 0;
  const Words news = records.subspan(taken_.words);
  const uint64_t lost = header.lost;
  if (!sealed && !last && news.empty() && lost == taken_.lost) return;

  std::vector<Word> context;
  if (taken_.words >= kForkedWords && Head::unpack(records[0]).type == RecordType::kForked)
    context.assign(records.begin(), records.begin() + kForkedWords);
  for (const OpenScope& scope : taken_.scopes) {
    context.resize(context.size() + kOpenScopeWords);
    write_still_open(scope, &context[context.size() - kOpenScopeWords]);
  }
  if (taken_.pieces == 0) taken_.ticks = header.begin_ticks;
  header.piece = taken_.pieces++;
  if (std::exchange(taken_.skipped, false)) header.flags |= kContinues;
  header.begin_ticks = taken_.ticks;
  header.lost = lost - std::min(lost, taken_.lost);
  header.lost_begin_ticks = std::max(header.lost_begin_ticks, taken_.lost_end_ticks);
  if (!sealed) {
    follow(news);
    taken_.words = records.size();
    taken_.lost = lost;
    taken_.lost_end_ticks = header.lost_end_ticks;
    header.end_ticks = std::max({taken_.ticks, header.lost_end_ticks, alive_ticks});
  }
  emit(header, context, news);
}

void ChunkSplitter::follow(Words records) {
  std::vector<OpenScope>& scopes = taken_.scopes;
  for (ByteCursor cursor(std::as_bytes(records)); !cursor.at_end();) {
    const Word word = cursor.read<Word>();
    const Head head = Head::unpack(word);
    ByteCursor payload = cursor.take(head.words * sizeof(Word));
    if (has_time(head.type)) taken_.ticks = (taken_.ticks >> 32 << 32) | head.ticks;
    switch (head.type) {
      case RecordType::kEpoch: taken_.ticks = uint64_t{head.ticks} << 32; break;
      case RecordType::kStillOpen: {
        const Word ticks = payload.read<Word>();
        scopes.push_back(read_still_open(head, ticks, payload.read<Word>()));
        break;
      }
      case RecordType::kBegin:
      case RecordType::kFrameScope:
      case RecordType::kTaskScope:
        scopes.push_back({word, taken_.ticks >> 32, payload.read<Word>()});
        break;
      case RecordType::kEnd:
      case RecordType::kAbandon:
        if (!scopes.empty()) scopes.pop_back();
        break;
      default: break;
    }
  }
}

}  // namespace weft
