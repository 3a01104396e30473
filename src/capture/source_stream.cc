#include "capture/source_stream.h"

namespace weft {

using namespace format;

void SourceStream::add_note(std::span<const Word> record) {
  notes_.add(record);
  limit_notes();
}

void SourceStream::add_definition(std::span<const Word> record) {
  sink_.keep_definition(source_, record);
  add_note(record);
}

void SourceStream::add_sync(const Sync& sync) {
  sink_.keep_sync(source_, sync);
  notes_.add_sync(sync);
  limit_notes();
}

void SourceStream::add_loss(LossKind kind, uint64_t events, uint64_t clock, uint64_t begin_ticks,
                            uint64_t end_ticks) {
  notes_.add_loss(kind, events, clock, begin_ticks, end_ticks);
  limit_notes();
}

void SourceStream::add_chunk(ChunkHeader header, std::span<const Word> context,
                             std::span<const Word> records) {
  header.words = static_cast<uint32_t>(context.size() + records.size());
  const auto* header_words = reinterpret_cast<const Word*>(&header);
  chunks_.insert(chunks_.end(), header_words, header_words + kChunkHeaderWords);
  chunks_.insert(chunks_.end(), context.begin(), context.end());
  chunks_.insert(chunks_.end(), records.begin(), records.end());
}

bool SourceStream::batch_is_full() const {
  return chunks_.size() * sizeof(Word) >= sink_.batch_bytes();
}

void SourceStream::limit_notes() {
  if (notes_.words.size() * sizeof(Word) >= sink_.batch_bytes()) flush_notes();
}

void SourceStream::flush_notes() {
  if (!notes_.words.empty()) sink_.add(sink_.encode_notes(source_, notes_.words));
  notes_.words.clear();
}

void SourceStream::flush(const std::function<void(uint32_t)>& before_chunks) {
  flush_notes();
  if (chunks_.empty()) return;
  const EncodedBlock block = sink_.encode_chunks(source_, chunks_);
  if (before_chunks) before_chunks(block.header.payload_crc);
  sink_.add(block);
  chunks_.clear();
}

}  // namespace weft
