#include "import/weft/buffer_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "format/buffer_notes.h"
#include "import/weft/record_cursor.h"

namespace weft {
namespace {

using namespace format;

constexpr uint32_t kSource = 1;

struct alignas(BufferHeader) Line {
  std::byte bytes[alignof(BufferHeader)];
};

void append(std::vector<Word>& notes, Draft& note) {
  notes.insert(notes.end(), note.record(), note.record() + note.size());
}

void append(std::vector<Word>& notes, RecordType type, std::initializer_list<Word> payload,
            uint16_t id = 0) {
  Draft note(type, id);
  for (const Word word : payload) note.payload().word(word);
  append(notes, note);
}

std::vector<Word> notes_of(const Buffer& buffer) {
  const BufferHeader& header = buffer.header();
  std::vector<Word> notes;
  Draft process(RecordType::kProcess);
  pack_process(header.process, process.payload());
  append(notes, process);

  for (uint32_t id = 1; id < kMaxNames; ++id) {
    Word name[kMaxNoteWords];
    const size_t words = copy_name(buffer, id, name);
    notes.insert(notes.end(), name, name + words);
  }
  for (const auto& [serial, sync] : header.syncs) {
    if (serial == 0 || serial == kSyncInProgress) continue;
    append(notes, RecordType::kSync, {sync.clock, sync.ticks, sync.before_ns, sync.after_ns});
  }
  for (const LossKind kind : kTalliedLosses) {
    const Tally tally = buffer.tally(kind);
    if (tally.count == 0) continue;
    const bool counted = counts_events(kind);
    append(notes, RecordType::kLoss,
           {counted ? tally.count : 0, header.settings.clock,
            counted ? tally.begin_ticks : header.process.join_ticks, tally.end_ticks},
           static_cast<uint16_t>(kind));
  }
  return notes;
}

/// A chunk that is still open ends with its last record. Gives the times to `block` as well.
void complete_times(std::span<Word> chunks, BlockHeader& block) {
  block.begin_ticks = UINT64_MAX;
  for (ByteCursor rest(std::as_bytes(chunks)); !rest.at_end();) {
    Word* place = chunks.data() + (chunks.size() - rest.rest().size() / sizeof(Word));
    ChunkHeader header = read_chunk_header(rest);
    const ByteCursor records = rest.take(size_t{header.words} * sizeof(Word));
    if ((header.flags & kSealed) == 0) {
      header.end_ticks = last_ticks_of(header.begin_ticks, place + kChunkHeaderWords,
                                       records.rest().size() / sizeof(Word));
    }
    std::memcpy(place, &header, sizeof header);
    block.flags |= header.flags & kBlockFlags;
    block.clock = header.clock;
    block.begin_ticks = std::min(block.begin_ticks, header.begin_ticks);
    block.end_ticks = std::max(block.end_ticks, header.end_ticks);
  }
}

}  // namespace

bool is_buffer_file(const File& file) {
  uint64_t magic = 0;
  file.read_at(0, std::as_writable_bytes(std::span(&magic, 1)));
  return magic == kBufferMagic;
}

std::vector<Block> read_buffer_file(const File& file) {
  std::byte start[offsetof(BufferHeader, recording)] = {};
  ByteCursor fields(std::span(start, file.read_at(0, start)));
  fields.read<uint64_t>();
  if (const auto version = fields.read<uint32_t>(); version > kBufferVersion) {
    throw Error(
        fmt::format("{} is a buffer of version {}, and this Weft reads up to {}; use a newer one",
                    file.name(), version, kBufferVersion));
  }
  const auto slot_count = fields.read<uint32_t>();
  const uint64_t bytes = Buffer::bytes_for(slot_count);
  if (file.size() < bytes) {
    throw Error(fmt::format("{} is a buffer that is cut short after byte {}, of {}", file.name(),
                            format_count(file.size()), format_count(bytes)));
  }
  std::vector<Line> memory(bytes / sizeof(Line));
  file.read_at(0, std::as_writable_bytes(std::span(memory)));
  const Buffer buffer(memory.data(), slot_count);
  const ProcessInfo& process = buffer.header().process;

  std::vector<Block> blocks;
  const auto add = [&](BlockHeader header, std::vector<Word> words) {
    header.codec = Codec::kZstd;
    header.capture = static_cast<uint32_t>(process.join_ticks ^ process.pid);
    header.number = static_cast<uint32_t>(blocks.size());
    blocks.push_back(
        {header, &file, 0, std::make_shared<const std::vector<Word>>(std::move(words))});
  };
  add({.kind = BlockKind::kNotes, .source = kSource}, notes_of(buffer));

  std::vector<std::pair<uint64_t, uint32_t>> slots;
  for (uint32_t index = 0; index < slot_count; ++index) {
    const uint64_t state = buffer.slot(index).state;
    if (phase_of(state) >= kOpen) slots.emplace_back(stamp_of(state), index);
  }
  std::ranges::sort(slots);
  for (const auto& [stamp, index] : slots) {
    std::vector<Word> chunks(kSlotWords);
    chunks.resize(copy_slot(buffer, index, stamp, chunks.data()));
    if (chunks.empty()) continue;
    BlockHeader header{.kind = BlockKind::kChunks, .source = kSource};
    complete_times(chunks, header);
    add(header, std::move(chunks));
  }

  // Its end is that of its last chunk.
  const Word joined = buffer.header().settings.clock == kTraceClock ? process.join_ticks : 0;
  std::vector<Word> extent;
  append(extent, RecordType::kCapture, {joined, 0});
  append(extent, RecordType::kCaptureEnd, {joined});
  add({.kind = BlockKind::kNotes, .source = kCaptureSource}, std::move(extent));
  return blocks;
}

}  // namespace weft
