#include "capture/programs/thread_names.h"

#include <fmt/core.h>

#include <bit>
#include <cstring>

#include "format/ring.h"

namespace weft {
namespace {

using namespace format;

std::string name_in(const ChunkHeader& chunk) {
  return {chunk.thread_name, strnlen(chunk.thread_name, sizeof chunk.thread_name)};
}

/// The last chunk of an open slot, unless its thread has ended.
std::optional<ChunkHeader> open_chunk_of(const Buffer& buffer, uint32_t slot) {
  for (size_t at = 0; at + kChunkHeaderWords <= kSlotWords;) {
    Word words[kChunkHeaderWords];
    copy_racing(buffer.slot_words(slot) + at, kChunkHeaderWords, words);
    const auto chunk = std::bit_cast<ChunkHeader>(words);
    if ((chunk.flags & kSealed) == 0) return chunk;
    if ((chunk.flags & kFollowed) == 0 || chunk.words > kSlotWords) break;
    at += kChunkHeaderWords + chunk.words;
  }
  return std::nullopt;
}

void note_thread_name(uint32_t writer, const std::string& name, SourceStream& stream) {
  Draft note(RecordType::kThreadName);
  note.payload().word(writer).text(name.c_str());
  stream.add_definition(note);
}

}  // namespace

void ThreadNames::look(const Buffer& buffer, const Family& family, bool again,
                       SourceStream& stream) {
  const uint64_t writers = load<kRelaxed>(buffer.control().writers);
  if (!family.is_alive() || (std::exchange(writers_seen_, writers) == writers && !again)) return;
  const std::string usual(
      buffer.header().process.name,
      strnlen(buffer.header().process.name, sizeof ChunkHeader::thread_name - 1));
  ++looks_;
  for (uint32_t slot = 0; slot < buffer.slots_touched(); ++slot) {
    if (phase_of(load<kAcquire>(buffer.slot(slot).state)) != kOpen) continue;
    const auto chunk = open_chunk_of(buffer, slot);
    const auto pid = family.writer_of(slot);
    if (!chunk || !pid) continue;
    const auto [entry, is_new] = threads_.try_emplace(chunk->writer);
    Names& names = entry->second;
    names.last_look = looks_;
    if (!is_new && !again) continue;
    std::string name =
        read_small_file(fmt::format("/proc/{}/task/{}/comm", *pid, chunk->thread)).value_or("");
    if (name.ends_with('\n')) name.pop_back();
    if (name.empty()) continue;
    names.own = name_in(*chunk);
    names.sequence = chunk->sequence;
    const std::string& known = !names.noted.empty() ? names.noted
                               : !names.own.empty() ? names.own
                                                    : usual;
    if (name != known) note_thread_name(chunk->writer, names.noted = name, stream);
  }
  // One that is gone may still have a chunk for us to hear.
  std::erase_if(threads_,
                [&](const auto& entry) { return entry.second.last_look + kLooksKept < looks_; });
}

void ThreadNames::hear(const ChunkHeader& chunk, SourceStream& stream) {
  const auto entry = threads_.find(chunk.writer);
  if (entry == threads_.end()) return;
  Names& names = entry->second;
  if (!names.noted.empty() && chunk.sequence >= names.sequence && name_in(chunk) != names.own)
    note_thread_name(chunk.writer, names.noted = names.own = name_in(chunk), stream);
}

}  // namespace weft
