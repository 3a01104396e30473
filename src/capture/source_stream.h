#pragma once

#include <functional>
#include <span>
#include <vector>

#include "capture/files/block_sink.h"
#include "capture/files/notes.h"
#include "format/chunk.h"
#include "format/packer.h"

namespace weft {

/// Gathers one source's notes and chunks into batches that are worth compressing. Notes go out
/// before the chunks that came with them, so a file that is cut anywhere has its names.
class SourceStream {
 public:
  SourceStream(BlockSink& sink, uint32_t source) : sink_(sink), source_(source) {}
  SourceStream(const SourceStream&) = delete;
  SourceStream& operator=(const SourceStream&) = delete;
  ~SourceStream() { sink_.close_source(source_); }

  uint32_t source() const { return source_; }

  void add_note(std::span<const format::Word> record);
  void add_note(format::Draft& note) { add_note({note.record(), note.size()}); }
  /// A note that chunks depend on, such as a name: every part and snapshot begins with it.
  void add_definition(std::span<const format::Word> record);
  void add_definition(format::Draft& note) { add_definition({note.record(), note.size()}); }
  void repeat_definitions() { sink_.repeat_definitions(source_); }
  void add_sync(const format::Sync& sync);
  void add_loss(format::LossKind kind, uint64_t events, uint64_t clock, uint64_t begin_ticks,
                uint64_t end_ticks);

  /// The chunk's records are `context` and then `records`; `header.words` is set to match.
  void add_chunk(format::ChunkHeader header, std::span<const format::Word> context,
                 std::span<const format::Word> records);

  bool batch_is_full() const;
  /// `before_chunks` gets the checksum of their block, just before that is written.
  void flush(const std::function<void(uint32_t)>& before_chunks = {});

 private:
  void flush_notes();
  void limit_notes();

  BlockSink& sink_;
  uint32_t source_;
  Notes notes_;
  std::vector<format::Word> chunks_;
};

}  // namespace weft
