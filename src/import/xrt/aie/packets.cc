#include "import/xrt/aie/packets.h"

#include <algorithm>
#include <array>
#include <bit>
#include <optional>
#include <span>

#include "base/byte_cursor.h"
#include "base/text.h"
#include "import/common/line_source.h"
#include "import/common/repairs.h"
#include "import/xrt/cells.h"

namespace weft::xrt::aie {
namespace {

constexpr size_t kPacketWords = 8;
constexpr uint32_t kUnwrittenWord = 0xa5a5a5a5;

std::optional<Source> parse_header(uint32_t word) {
  constexpr uint32_t kReservedBits = 0x70000fe0;
  // An interface tile is 2 for mlir-aie, and 4 for XRT.
  constexpr std::array kModules = {Module::kCore, Module::kMemory, Module::kInterface,
                                   Module::kMemoryTile, Module::kInterface};
  const uint32_t type = word >> 12 & 7;
  if (std::popcount(word) % 2 == 0 || (word & kReservedBits) != 0 || type >= kModules.size()) {
    return std::nullopt;
  }
  return Source{word >> 21 & 0x7f, word >> 16 & 0x1f, kModules[type]};
}

std::optional<uint32_t> parse_word(std::string_view text) {
  if (text.starts_with("0x") || text.starts_with("0X")) text.remove_prefix(2);
  return parse_as<uint32_t>(text, 16);
}

/// With a timer that has not run for days.
bool is_start_frame(uint32_t word) { return (word & 0xf8ff0000) == 0xf0000000; }

/// Many a number passes for a header, so there must be more: a stream's start frame, or
/// several headers in their places.
bool begins_with_packets(std::span<const uint32_t> words) {
  constexpr size_t kEnoughPackets = 4;
  size_t packets = 0;
  while (packets < kEnoughPackets && (packets + 1) * kPacketWords <= words.size() &&
         parse_header(words[packets * kPacketWords])) {
    ++packets;
  }
  // A column of small numbers has headers everywhere, but frames fill their words.
  const auto is_full = [](uint32_t word) { return word >> 28 != 0; };
  return (packets == kEnoughPackets && std::ranges::any_of(words, is_full)) ||
         (packets > 0 && is_start_frame(words[1]));
}

class Depacketiser {
 public:
  explicit Depacketiser(Repairs& repairs) : repairs_(repairs) {}

  void add(uint32_t word, uint64_t place) {
    if (words_due_ > 0) {
      --words_due_;
      if (word == kUnwrittenWord) return;
      for (int shift = 24; shift >= 0; shift -= 8) {
        stream_->push_back(static_cast<uint8_t>(word >> shift));
      }
    } else if (const std::optional<Source> source = parse_header(word)) {
      stream_ = &streams_[*source];
      words_due_ = kPacketWords - 1;
    } else if (word != 0 && word != kUnwrittenWord) {
      repairs_.note("xrt_aie_word_skipped", place);
    }
  }

  /// It keeps its place in the packet.
  void add_unreadable(uint64_t place, std::string_view text) {
    repairs_.note("malformed_event", place, text);
    add(kUnwrittenWord, place);
  }

  Streams finish(uint64_t place, bool has_partial_word) && {
    if (words_due_ > 0 || has_partial_word) repairs_.note("truncated_input", place);
    repairs_.report();
    return std::move(streams_);
  }

 private:
  Repairs& repairs_;
  Streams streams_;
  std::vector<uint8_t>* stream_ = nullptr;
  size_t words_due_ = 0;
};

Streams read_text(Input& input, TraceBuilder& builder) {
  Repairs repairs(input, builder, Repairs::Places::kLines);
  Depacketiser packets(repairs);
  LineSource lines(input);
  while (const auto line = lines.next()) {
    const std::string_view text = trim(*line);
    if (const auto word = parse_word(text)) {
      packets.add(*word, lines.number());
    } else if (!text.empty()) {
      packets.add_unreadable(lines.number(), text);
    }
  }
  return std::move(packets).finish(lines.number(), false);
}

Streams read_raw(Input& input, TraceBuilder& builder) {
  constexpr size_t kBytes = sizeof(uint32_t);
  Repairs repairs(input, builder);
  Depacketiser packets(repairs);
  for (; input.peek(kBytes).size() >= kBytes; input.skip(kBytes)) {
    packets.add(ByteCursor(std::as_bytes(std::span(input.peek(kBytes)))).read<uint32_t>(),
                input.offset());
  }
  return std::move(packets).finish(input.offset(), !input.peek(1).empty());
}

}  // namespace

bool begins_with_text_packets(std::string_view head) {
  std::vector<uint32_t> words;
  while (!head.empty()) {
    const std::string_view line = head.substr(0, head.find_first_of("\r\n"));
    head.remove_prefix(std::min(head.size(), line.size() + 1));
    if (trim(line).empty()) continue;
    const auto word = parse_word(trim(line));
    if (!word) break;
    words.push_back(*word);
  }
  return begins_with_packets(words);
}

bool begins_with_raw_packets(std::string_view head) {
  ByteCursor bytes(std::as_bytes(std::span(head)));
  std::vector<uint32_t> words(head.size() / sizeof(uint32_t));
  std::ranges::generate(words, [&] { return bytes.read<uint32_t>(); });
  // A table of small numbers may well look like headers, so here a start frame must show too.
  return std::ranges::any_of(words, is_start_frame) && begins_with_packets(words);
}

Streams read_packets(const std::string& path, Encoding encoding, TraceBuilder& builder) {
  Input input(path);
  return encoding == Encoding::kText ? read_text(input, builder) : read_raw(input, builder);
}

}  // namespace weft::xrt::aie
