#include "device/ring_reader.h"

#include <algorithm>
#include <vector>

namespace weft::device {

using namespace format;

void RingReader::read(const RingState& state, const Visit& visit) {
  const uint32_t most = ring_ == kTrace ? core_.most_slots : core_.live_slots;
  if (state.slots == 0 || state.slots > most) return;
  // Only a slot can move the position, and only onward, so garbage in the state repeats nothing.
  if (position_ - state.next <= state.slots) return;
  std::vector<Word> words(core_.slot_words);
  for (uint32_t sequence = state.next - std::min(state.next - position_, state.slots);
       sequence != state.next; ++sequence) {
    const size_t size = copy(state, sequence, words);
    if (size == 0) continue;
    const Chunk chunk{std::span(words).first(size), sequence != position_};
    position_ = sequence;
    visit(chunk);
    if (chunk.is_sealed()) ++position_;
  }
}

size_t RingReader::copy(const RingState& state, uint32_t sequence, std::span<Word> to) const {
  const uint64_t slot =
      uint64_t{state.slot_of(sequence)} + (ring_ == kTrace ? core_.live_slots : 0);
  const uint64_t offset = core_.slots_offset + slot * core_.slot_bytes();
  const auto is_ours = [&] {
    return memory_.load<uint32_t>(offset + offsetof(ChunkHeader, sequence)) == sequence;
  };
  if (!is_ours()) return 0;
  // Each of these vouches for what was written before it, so they are read first.
  const auto length = memory_.load<uint32_t>(offset + offsetof(ChunkHeader, words));
  const auto lost = memory_.load<uint64_t>(offset + offsetof(ChunkHeader, lost));
  if (length > to.size() - kChunkHeaderWords) return 0;
  const std::span<Word> words = to.first(kChunkHeaderWords + length);
  memory_.read(offset, std::as_writable_bytes(words));
  auto& header = *reinterpret_cast<ChunkHeader*>(words.data());
  if (!is_ours() || header.header_words != kChunkHeaderWords) return 0;

  // A reset leaves a chunk that nobody seals.
  const bool is_open = sequence + 1 == state.next;
  const bool has_end = !is_open && (header.flags & kSealed) != 0;
  const uint64_t last = last_ticks_of(header.begin_ticks, words.data() + kChunkHeaderWords, length);
  const uint64_t lost_begin = lost != 0 ? std::max(header.lost_begin_ticks, header.begin_ticks) : 0;
  const uint64_t lost_end = lost != 0 ? std::max(header.lost_end_ticks, lost_begin) : 0;
  header = {.words = length,
            .header_words = kChunkHeaderWords,
            .flags = is_open ? uint16_t{0} : uint16_t{kSealed},
            .writer = core_.number,
            .sequence = sequence,
            .clock = header.clock,
            .begin_ticks = header.begin_ticks,
            .end_ticks = has_end ? header.end_ticks : std::max(last, lost_end),
            .lost = lost,
            .lost_begin_ticks = lost_begin,
            .lost_end_ticks = lost_end,
            .thread = core_.number};
  return words.size();
}

}  // namespace weft::device
