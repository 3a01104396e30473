#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "import/json/event.h"
#include "trace/pages.h"

namespace weft::json {

/// The ids of short texts that were seen lately. It is quicker than the trace's strings, as it
/// reads on into a text's padding, and so does not branch on the length.
class TextCache {
 public:
  TextCache() { entries_.grow_to(sizeof(Entry) << kSlotBits); }

  /// For a text of an event, other than the empty one. `intern()` gives an id that is not known.
  [[gnu::always_inline]] StringId id_of(std::string_view text, auto intern) {
    if (text.size() > kTextPadding) return intern();
    const Words words = words_of(text);
    Entry& entry = entry_for(words);
    uint64_t difference = entry.size ^ text.size();
#pragma GCC unroll 7
    for (size_t i = 0; i < words.size(); ++i) difference |= entry.words[i] ^ words[i];
    if (difference != 0) {
      entry = {words, static_cast<uint32_t>(text.size()), intern()};
      // A small file touches few pages of memory.
      if (++misses_ == size_t{1} << kSlotBits) slot_bits_ = kSlotBits;
    }
    return entry.id;
  }

  /// Saves `id_of` the wait for memory, if it is called a little earlier.
  [[gnu::always_inline]] void expect(std::string_view text) {
    if (!text.empty() && text.size() <= kTextPadding)
      __builtin_prefetch(&entry_for(words_of(text)));
  }

 private:
  using Words = std::array<uint64_t, kTextPadding / sizeof(uint64_t)>;
  struct Entry {
    Words words;
    uint32_t size;
    StringId id;
  };
  static_assert(sizeof(Entry) == 64, "one line of the processor's cache");
  static constexpr int kSlotBits = 13;

  /// The text, and then zeros.
  [[gnu::always_inline]] static Words words_of(std::string_view text) {
    static constexpr std::array<int64_t, 14> kOnesThenZeros = {-1, -1, -1, -1, -1, -1, -1};
    const char* mask = reinterpret_cast<const char*>(&kOnesThenZeros) + kTextPadding - text.size();
    Words words;
#pragma GCC unroll 7
    for (size_t i = 0; i < words.size(); ++i)
      words[i] = word_at(&text.front(), i) & word_at(mask, i);
    return words;
  }

  static uint64_t word_at(const char* bytes, size_t position) {
    uint64_t word = 0;
    std::memcpy(&word, bytes + position * sizeof word, sizeof word);
    return word;
  }

  [[gnu::always_inline]] Entry& entry_for(const Words& words) {
    constexpr uint64_t kOddMultiplier = 0x9e3779b97f4a7c15;
    uint64_t sum = 0;
#pragma GCC unroll 7
    for (const uint64_t word : words) sum = 3 * sum + word;
    return static_cast<Entry*>(
        entries_.data())[(sum ^ sum >> 32) * kOddMultiplier >> (64 - slot_bits_)];
  }

  Pages entries_;
  int slot_bits_ = 9;
  size_t misses_ = 0;
};

}  // namespace weft::json
