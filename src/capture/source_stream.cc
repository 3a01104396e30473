#include "capture/source_stream.h"

#include "base/units.h"

namespace weft {

using namespace format;

namespace {

/// Larger batches compress little better, and damage to a file costs a whole batch.
constexpr size_t kBatchWords = 256 * kKiB / sizeof(Word);

}  // namespace

void SourceStream::add_note(std::span<const Word> record) {
  notes_.insert(notes_.end(), record.begin(), record.end());
  if (notes_.size() >= kBatchWords) flush_notes();
}

void SourceStream::add_sync(const Sync& sync) {
  Draft note(RecordType::kSync);
  note.payload().word(sync.clock).word(sync.ticks).word(sync.before_ns).word(sync.after_ns);
  add_note(note);
}

void SourceStream::add_loss(LossKind kind, uint64_t events, uint64_t clock, uint64_t begin_ticks,
                            uint64_t end_ticks) {
  Draft note(RecordType::kLoss, static_cast<uint16_t>(kind));
  note.payload().word(events).word(clock).word(begin_ticks).word(end_ticks);
  add_note(note);
}

void SourceStream::add_chunk(ChunkHeader header, std::span<const Word> context,
                             std::span<const Word> records) {
  header.words = static_cast<uint32_t>(context.size() + records.size());
  const auto* header_words = reinterpret_cast<const Word*>(&header);
  chunks_.insert(chunks_.end(), header_words, header_words + kChunkHeaderWords);
  chunks_.insert(chunks_.end(), context.begin(), context.end());
  chunks_.insert(chunks_.end(), records.begin(), records.end());
}

bool SourceStream::batch_is_full() const { return chunks_.size() >= kBatchWords; }

void SourceStream::flush_notes() {
  if (!notes_.empty()) writer_.write_notes(source_, notes_);
  notes_.clear();
}

void SourceStream::flush() {
  flush_notes();
  if (!chunks_.empty()) writer_.write_chunks(source_, chunks_);
  chunks_.clear();
}

}  // namespace weft
