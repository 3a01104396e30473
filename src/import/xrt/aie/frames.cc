#include "import/xrt/aie/frames.h"

#include <algorithm>
#include <array>
#include <bit>

namespace weft::xrt::aie {
namespace {

enum class Frame : uint8_t { kSingle, kMultiple, kAddress, kRepeat, kStart, kSync, kFiller };

/// A frame is its prefix, then its slot or slots, if any, and in its last bits a value.
struct Layout {
  uint8_t prefix;
  uint8_t prefix_bits;
  uint8_t bytes;
  uint8_t value_bits;
  Frame frame;
};

constexpr Layout kAddressLayout{0b110001, 6, 4, 14, Frame::kAddress};
constexpr auto kLayouts = std::to_array<Layout>({
    {0b0, 1, 1, 4, Frame::kSingle},
    {0b100, 3, 2, 10, Frame::kSingle},
    {0b101, 3, 3, 18, Frame::kSingle},
    {0b1100, 4, 2, 4, Frame::kMultiple},
    {0b110100, 6, 3, 10, Frame::kMultiple},
    {0b110101, 6, 4, 18, Frame::kMultiple},
    {0b1110, 4, 1, 4, Frame::kRepeat},
    {0b110110, 6, 2, 10, Frame::kRepeat},
    {0b110111, 6, 4, 0, Frame::kFiller},
    {0b11110, 5, 8, 56, Frame::kStart},
    {0xfe, 8, 1, 0, Frame::kFiller},
    {0xff, 8, 1, 0, Frame::kSync},
});

/// The longest gap that an event frame can state.
constexpr Cycle kSyncCycles = 0x3ffff;

bool fits(const Layout& layout, uint8_t first) {
  return first >> (8 - layout.prefix_bits) == layout.prefix;
}

class Decoder {
 public:
  explicit Decoder(int64_t& repeat_budget) : repeat_budget_(repeat_budget) {}

  Decoded decode(std::span<const uint8_t> stream) && {
    // Nothing public says where the frames of the execution mode end.
    while (!stream.empty() && !is_in(Segment::Mode::kExecution)) {
      const Layout* layout = layout_of(stream.front());
      const size_t size = layout == nullptr ? 1 : std::min<size_t>(layout->bytes, stream.size());
      uint64_t bits = 0;
      for (const uint8_t byte : stream.first(size)) bits = bits << 8 | byte;
      if (layout == nullptr || size < layout->bytes || !apply(*layout, bits)) {
        out_.skipped_bytes += static_cast<int64_t>(size);
      }
      stream = stream.subspan(size);
    }
    end_segment();
    return std::move(out_);
  }

 private:
  bool is_in(Segment::Mode mode) const {
    return !out_.segments.empty() && out_.segments.back().mode == mode;
  }

  const Layout* layout_of(uint8_t first) const {
    if (is_in(Segment::Mode::kAddress) && fits(kAddressLayout, first)) return &kAddressLayout;
    const auto* found =
        std::ranges::find_if(kLayouts, [&](const Layout& layout) { return fits(layout, first); });
    return found == kLayouts.end() ? nullptr : found;
  }

  /// False if the frame makes no sense here.
  bool apply(const Layout& layout, uint64_t bits) {
    const auto value = static_cast<int64_t>(bits & ((uint64_t{1} << layout.value_bits) - 1));
    const uint64_t rest = bits >> layout.value_bits;
    switch (layout.frame) {
      case Frame::kStart: start(std::min<uint64_t>(rest & 3, 2), value); return true;
      case Frame::kSingle: return add_event(static_cast<uint8_t>(1U << (rest & 7)), value);
      case Frame::kMultiple: return add_event(static_cast<uint8_t>(rest), value);
      case Frame::kAddress:
        ++out_.event_frames;
        out_.segments.back().visits.push_back(
            {static_cast<uint8_t>(rest >> 4), static_cast<uint16_t>(value)});
        return true;
      case Frame::kRepeat: return repeat(value);
      case Frame::kSync:
        if (!is_in(Segment::Mode::kTime)) return true;
        ++out_.sync_frames;
        advance(0, kSyncCycles - 1);
        return true;
      case Frame::kFiller: return true;
    }
    return false;
  }

  void start(uint64_t mode, Cycle timer) {
    end_segment();
    out_.segments.push_back({.mode = static_cast<Segment::Mode>(mode), .start = timer});
    now_ = timer;
    last_gap_ = 0;
  }

  void end_segment() {
    if (out_.segments.empty()) return;
    lower(high_, true);
    out_.segments.back().end = now_ + 1;
  }

  bool add_event(uint8_t slots, Cycle gap) {
    if (!is_in(Segment::Mode::kTime)) return false;
    ++out_.event_frames;
    advance(slots, gap);
    return true;
  }

  /// All slots are low for `gap` cycles, and then `slots` are high for one.
  void advance(uint8_t slots, Cycle gap) {
    lower(gap == 0 ? high_ & ~slots : high_);
    now_ += gap + 1;
    for (unsigned rising = slots & ~high_; rising != 0; rising &= rising - 1) {
      high_since_[std::countr_zero(rising)] = now_;
    }
    high_ = slots;
    last_gap_ = gap;
  }

  void lower(unsigned slots, bool incomplete = false, int64_t count = 1) {
    high_ &= ~slots;
    for (; slots != 0; slots &= slots - 1) {
      const auto slot = static_cast<uint8_t>(std::countr_zero(slots));
      out_.segments.back().pulses.push_back(
          {high_since_[slot], now_ + 1, static_cast<uint16_t>(count), slot, incomplete});
    }
  }

  bool repeat(int64_t count) {
    if (out_.segments.empty()) return false;
    ++out_.repeat_frames;
    const uint8_t slots = high_;
    const int64_t pulses = count * std::popcount(slots);
    if (std::vector<Visit>& visits = out_.segments.back().visits; !visits.empty()) {
      visits.back().count += count;
    } else if (last_gap_ == 0 || pulses == 0) {
      now_ += count * (last_gap_ + 1);
    } else if (pulses <= repeat_budget_ || count == 1) {
      repeat_budget_ -= pulses;
      for (; count > 0; --count) advance(slots, last_gap_);
    } else {
      // The last pulse stays by itself, as the next frame may prolong it.
      ++out_.folded_repeats;
      now_ += (count - 1) * (last_gap_ + 1);
      lower(slots, false, count);
      advance(slots, last_gap_);
    }
    return true;
  }

  int64_t& repeat_budget_;
  Decoded out_;
  Cycle now_ = 0;
  Cycle last_gap_ = 0;
  uint8_t high_ = 0;
  std::array<Cycle, 8> high_since_{};
};

}  // namespace

Decoded decode_frames(std::span<const uint8_t> stream, int64_t& repeat_budget) {
  return Decoder(repeat_budget).decode(stream);
}

}  // namespace weft::xrt::aie
