// Recordings that no program made, for times and faults that a test must choose.
#pragma once

#include <fcntl.h>

#include <cstring>
#include <map>
#include <string>
#include <vector>

#include "capture/files/block_writer.h"
#include "capture/files/notes.h"
#include "format/chunk.h"

namespace weft::test {

/// Times are in nanoseconds, and the recording starts at 0. Each chunk becomes a block.
class MadeRecording {
 public:
  using Words = std::vector<format::Word>;

  /// The program's source. Its pid is 100, and so is the tid of its writer 0.
  static constexpr uint32_t kProgram = 1;
  static constexpr uint32_t kPid = 100;
  static constexpr format::Word kNamespace = 7;

  explicit MadeRecording(const std::string& path)
      : file_(File::open(path, O_WRONLY | O_CREAT | O_TRUNC)), blocks_(file_) {
    note(format::kCaptureSource, format::RecordType::kCapture, 0, {0}, {""});
    note(kProgram, format::RecordType::kProcess, 0, {kPid, kNamespace << 32}, {"app", "app"});
  }

  static Words payload(Words words, std::initializer_list<const char*> texts) {
    format::Draft draft({});
    for (const char* text : texts) draft.payload().text(text);
    words.insert(words.end(), draft.record() + 1, draft.record() + draft.size());
    return words;
  }

  void note(uint32_t source, format::RecordType type, uint16_t id, const Words& words,
            std::initializer_list<const char*> texts = {}) {
    Words record = payload(words, texts);
    record.insert(record.begin(), head(type, id, record, 0));
    blocks_.add(blocks_.encode_notes(source, record));
  }

  struct Writer {
    uint32_t source = kProgram;
    uint32_t number = 0;

    auto operator<=>(const Writer&) const = default;
  };

  void add(Writer writer, uint64_t ns, format::RecordType type, uint16_t id = 0,
           const Words& words = {}) {
    Chunk& chunk = chunks_[writer];
    if (ns >> 32 != chunk.epoch) {
      chunk.epoch = ns >> 32;
      chunk.records.push_back(head(format::RecordType::kEpoch, 0, {}, chunk.epoch));
    }
    chunk.records.push_back(head(type, id, words, format::has_time(type) ? ns : 0));
    chunk.records.insert(chunk.records.end(), words.begin(), words.end());
  }

  /// First in a chunk, for a slice that began at `ns`.
  void add_still_open(Writer writer, uint64_t ns, uint16_t id) {
    Words& records = chunks_[writer].records;
    records.resize(records.size() + format::kOpenScopeWords);
    format::write_still_open({head(format::RecordType::kBegin, id, {}, ns), ns >> 32},
                             &records[records.size() - format::kOpenScopeWords]);
  }

  /// The writer's next chunk begins then.
  void seal(Writer writer, uint64_t ns, uint16_t flags = 0) {
    Chunk& chunk = chunks_[writer];
    const format::ChunkHeader header{.words = static_cast<uint32_t>(chunk.records.size()),
                                     .header_words = format::kChunkHeaderWords,
                                     .flags = static_cast<uint16_t>(format::kSealed | flags),
                                     .writer = writer.number,
                                     .sequence = chunk.sequence,
                                     .clock = format::kTraceClock,
                                     .begin_ticks = chunk.begin,
                                     .end_ticks = ns,
                                     .thread = kPid + writer.number};
    Words words(format::kChunkHeaderWords);
    std::memcpy(words.data(), &header, sizeof header);
    words.insert(words.end(), chunk.records.begin(), chunk.records.end());
    blocks_.add(blocks_.encode_chunks(writer.source, words));
    chunk = {.sequence = chunk.sequence + 1, .begin = ns, .epoch = ns >> 32};
  }

  void finish(uint64_t ns) {
    note(format::kCaptureSource, format::RecordType::kCaptureEnd, 0, {ns});
  }

 private:
  struct Chunk {
    Words records;
    uint32_t sequence = 0;
    uint64_t begin = 0;
    uint64_t epoch = 0;
  };

  static format::Word head(format::RecordType type, uint16_t id, const Words& words, uint64_t ns) {
    return format::Head{type, static_cast<uint8_t>(words.size()), id, static_cast<uint32_t>(ns)}
        .pack();
  }

  File file_;
  BlockWriter blocks_;
  std::map<Writer, Chunk> chunks_;
};

}  // namespace weft::test
