// The notes that a reader makes from what a buffer holds beside its chunks.
#pragma once

#include "format/packer.h"
#include "format/ring.h"

namespace weft::format {

constexpr size_t kMaxNoteWords = 1 + UINT8_MAX;

/// Copies the catalogue's entry `id` to `note`, which has room for kMaxNoteWords, and returns the
/// number of words: none if it has not been published. In a buffer, the id in the head of a
/// kEventName is the kind of its site.
inline size_t copy_catalogue_entry(const Buffer& buffer, uint32_t id, Word* note) {
  const BufferPrefix& shared = buffer.prefix();
  const uint32_t offset = load<kAcquire>(shared.name_offsets[id]);
  if (offset == 0 || offset > kNameWords) return 0;
  const Word* source = &shared.names[offset - 1];
  note[0] = load<kRelaxed>(*source);
  const Head head = Head::unpack(note[0]);
  // The later types speak for the recorder.
  if (head.words > kNameWords - offset || head.type < RecordType::kEventName ||
      head.type > RecordType::kMetadata) {
    return 0;
  }
  copy_racing(source + 1, head.words, note + 1);
  return 1 + size_t{head.words};
}

/// The same, as a file has it.
inline size_t copy_name(const Buffer& buffer, uint32_t id, Word* note) {
  const size_t words = copy_catalogue_entry(buffer, id, note);
  if (words == 0) return 0;
  Head head = Head::unpack(note[0]);
  head.id = static_cast<uint16_t>(id);
  note[0] = head.pack();
  return words;
}

/// The payload of a kProcess note.
inline void pack_process(const ProcessInfo& process, Packer& packer) {
  packer.word(process.pid)
      .word(process.pid_namespace << 32 ^ process.start_time)
      .text(process.name, sizeof process.name)
      .text(process.command, sizeof process.command);
}

constexpr LossKind kTalliedLosses[] = {LossKind::kBufferFull, LossKind::kOverwritten,
                                       LossKind::kSignalHandler, LossKind::kTooDeep};

}  // namespace weft::format
