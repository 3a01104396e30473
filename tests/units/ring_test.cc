#include "format/ring.h"

#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <memory>
#include <thread>
#include <vector>

namespace weft::format {
namespace {

class Ring : public testing::Test {
 protected:
  Buffer make(uint32_t slots, Mode mode) {
    memory_.reset(std::aligned_alloc(4096, Buffer::bytes_for(slots)));
    std::fill_n(static_cast<char*>(memory_.get()), Buffer::bytes_for(slots), 0);
    const Buffer buffer(memory_.get(), slots);
    buffer.header().settings.mode = mode;
    init_slots(buffer, slots, slots);
    return buffer;
  }

 private:
  std::unique_ptr<void, void (*)(void*)> memory_{nullptr, std::free};
};

uint32_t claim(const Buffer& buffer) {
  return claim_slot(buffer, [](uint32_t) { return false; });
}

/// Fills slots with chunks whose every word is the chunk's own number.
void write_chunks(const Buffer& buffer, uint64_t number, const std::atomic<bool>& stop) {
  for (; !stop; number += 2) {
    const uint32_t slot = claim(buffer);
    if (slot == kNoSlot) continue;
    auto* chunk = reinterpret_cast<ChunkHeader*>(buffer.slot_words(slot));
    *chunk = {.begin_ticks = number};
    publish_slot(buffer, slot);
    for (uint32_t i = 0; i < 10 + number % 300; ++i) {
      buffer.slot_words(slot)[kChunkHeaderWords + i] = number;
      store<kRelease>(chunk->words, i + 1);
    }
    seal_slot(buffer, slot, number);
  }
}

TEST_F(Ring, ACopyMadeWhileItIsOverwrittenIsWholeOrRefused) {
  const Buffer buffer = make(4, Mode::kRing);
  const char* stress = std::getenv("WEFT_STRESS");
  const long goal = stress != nullptr ? 20'000'000 : 300'000;
  std::atomic<bool> stop = false;
  const std::jthread first([&] { write_chunks(buffer, 0, stop); });
  const std::jthread second([&] { write_chunks(buffer, 1, stop); });

  long whole = 0;
  long refused = 0;
  long torn = 0;
  std::vector<Word> copy(kSlotWords);
  // Going on until some are refused shows that the race did happen.
  for (uint32_t slot = 0; whole < goal || refused < 20; slot = (slot + 1) % 4) {
    const uint64_t state = load<kAcquire>(buffer.slot(slot).state);
    if (phase_of(state) < kOpen) continue;
    const size_t words = copy_slot(buffer, slot, stamp_of(state), copy.data());
    ++(words == 0 ? refused : whole);
    const uint64_t number = reinterpret_cast<const ChunkHeader*>(copy.data())->begin_ticks;
    for (size_t i = kChunkHeaderWords; i < words; ++i) torn += copy[i] != number ? 1 : 0;
  }
  stop = true;
  EXPECT_EQ(torn, 0);
}

TEST_F(Ring, NeverTakesAnIdleThreadsSlotOrOneJustSealed) {
  const Buffer buffer = make(16, Mode::kRing);
  const auto open = [&] {
    const uint32_t slot = claim(buffer);
    publish_slot(buffer, slot);
    return slot;
  };
  const uint32_t idle = open();
  for (int i = 0; i < 100; ++i) {
    const uint32_t slot = open();
    ASSERT_NE(slot, idle);
    seal_slot(buffer, slot, 0);
    if (i < 80 || slot != 15) continue;
    // The cursor is right before it now.
    seal_slot(buffer, idle, 0);
    EXPECT_NE(open(), idle);
    return;
  }
  FAIL();
}

TEST_F(Ring, AStreamGetsASlotBackOnlyFromItsReader) {
  const Buffer buffer = make(4, Mode::kStream);
  for (uint32_t slot = 0; slot < 4; ++slot) {
    ASSERT_EQ(claim(buffer), slot);
    publish_slot(buffer, slot);
    seal_slot(buffer, slot, 0);
  }
  EXPECT_EQ(claim(buffer), kNoSlot);
  release_slot(buffer, 2);
  EXPECT_EQ(claim(buffer), 2);
}

}  // namespace
}  // namespace weft::format
