#include "capture/stacks/python/code.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <string>

#include "base/byte_cursor.h"

namespace weft::stacks::python {
namespace {

constexpr uint64_t kMostCharacters = 1024;
constexpr uint64_t kMostLineTableBytes = kMiB;
constexpr uint64_t kInstructionBytes = 2;

bool has_type(Memory& memory, const Layout& layout, uint64_t object, std::string_view name) {
  const uint64_t text = memory.read(memory.read(object + layout.type) + layout.type_name);
  std::array<char, 8> found{};
  memory.read(text, std::as_writable_bytes(std::span(found).first(name.size() + 1)));
  return name == found.data();
}

void append_utf8(std::string& text, uint32_t character) {
  // Python keeps each byte of a path that is not UTF-8 as one of these.
  const bool is_escaped_byte = character >= 0xdc80 && character <= 0xdcff;
  if (character < 0x80 || is_escaped_byte) return text.push_back(static_cast<char>(character));
  int shift = character < 0x800 ? 6 : character < 0x10000 ? 12 : 18;
  text.push_back(static_cast<char>(0xff80U >> shift / 6 | character >> shift));
  while ((shift -= 6) >= 0) text.push_back(static_cast<char>(0x80 | (character >> shift & 0x3f)));
}

std::string read_text(Memory& memory, const Layout& layout, uint64_t object) {
  const uint32_t state = memory.read<uint32_t>(object + layout.text_state) >> layout.text_kind_bit;
  const uint32_t width = state & 7;
  const bool is_compact = (state & 8) != 0;
  const bool is_ascii = (state & 16) != 0;
  if (!std::has_single_bit(width) || (is_compact && !has_type(memory, layout, object, "str")))
    memory.fail();
  // An instance of a subclass points to its characters.
  const uint64_t data = !is_compact ? memory.read(object + layout.unicode_data)
                                    : object + (is_ascii ? layout.ascii_data : layout.unicode_data);
  const uint64_t length = std::min(memory.read(object + layout.size), kMostCharacters);
  std::string bytes(static_cast<size_t>(length * width), '\0');
  memory.read(data, std::as_writable_bytes(std::span(bytes)));
  if (is_ascii) return bytes;
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += width) {
    uint32_t character = 0;
    std::memcpy(&character, bytes.data() + at, width);
    append_utf8(text, character);
  }
  return text;
}

/// Reads a `bytes` piece by piece, since the line of a long function may be near its start.
class LineTable {
 public:
  LineTable(Memory& memory, const Layout& layout, uint64_t object)
      : memory_(memory),
        next_(object + layout.bytes_data),
        left_(std::min(memory.read(object + layout.size), kMostLineTableBytes)) {}

  bool at_end() const { return piece_.at_end() && left_ == 0; }

  /// 0 past the end.
  uint8_t byte() {
    if (piece_.at_end()) {
      const auto piece =
          std::span(room_).first(static_cast<size_t>(std::min<uint64_t>(left_, room_.size())));
      memory_.read(next_, piece);
      next_ += piece.size();
      left_ = memory_.failed() ? 0 : left_ - piece.size();
      piece_ = ByteCursor(piece);
    }
    return piece_.read<uint8_t>();
  }

  /// Six bits to a byte, the lowest first.
  uint32_t number() {
    uint32_t value = 0;
    for (int shift = 0; shift < 32; shift += 6) {
      const uint32_t next = byte();
      value |= (next & 63) << shift;
      if ((next & 64) == 0) break;
    }
    return value;
  }

  int64_t signed_number() {
    const uint32_t value = number();
    return (value & 1) != 0 ? -int64_t{value >> 1} : int64_t{value >> 1};
  }

 private:
  Memory& memory_;
  uint64_t next_;
  uint64_t left_;
  std::array<std::byte, 256> room_{};
  ByteCursor piece_{{}};
};

/// A run of instructions, and how far its line is from the last one's. Instructions that have no
/// line, such as some jumps, count with those before them.
struct Run {
  uint64_t bytes;
  int64_t line_change;
};

Run read_run_of_310(LineTable& table) {
  const uint8_t bytes = table.byte();
  const auto change = static_cast<int8_t>(table.byte());
  return {bytes, change == INT8_MIN ? 0 : change};
}

/// Each run begins with its form and its length. Columns follow, which are of no use here.
Run read_run(LineTable& table) {
  enum Form : uint8_t { kSameLine = 10, kTwoLinesOn = 12, kNoColumns, kLong, kNoLine };
  const uint8_t head = table.byte();
  const int form = head >> 3 & 15;
  Run run{((head & 7U) + 1) * kInstructionBytes, 0};
  if (form < kSameLine) {
    table.byte();
  } else if (form <= kTwoLinesOn) {
    run.line_change = form - kSameLine;
    table.byte();
    table.byte();
  } else if (form != kNoLine) {
    run.line_change = table.signed_number();
    for (int skipped = 0; form == kLong && skipped < 3; ++skipped) table.number();
  }
  return run;
}

uint32_t line_at(Memory& memory, const Layout& layout, uint64_t code, uint64_t offset) {
  LineTable table(memory, layout, memory.read(code + layout.line_table));
  int64_t line = memory.read<int32_t>(code + layout.first_line);
  for (uint64_t end = 0; end <= offset && !table.at_end();) {
    const Run run = layout.minor == 10 ? read_run_of_310(table) : read_run(table);
    end += run.bytes;
    line += run.line_change;
  }
  // A module begins at line 0.
  return static_cast<uint32_t>(std::clamp<int64_t>(line, 1, INT32_MAX));
}

Range bytecode_of(Memory& memory, const Layout& layout, const RawFrame& raw) {
  uint64_t begin = raw.code + layout.bytecode;
  if (layout.minor == 10) {
    const uint64_t bytes = memory.read(begin);
    begin = bytes + layout.bytes_data;
    return {begin, begin + memory.read(bytes + layout.size)};
  }
  // The array of copies begins with their number.
  if (raw.copy_index != 0)
    begin = memory.read(memory.read(raw.code + layout.copies) + 8 * (uint64_t{raw.copy_index} + 1));
  return {begin, begin + memory.read(raw.code + layout.size) * kInstructionBytes};
}

}  // namespace

bool has_returned(Memory& memory, const Layout& layout, const RawFrame& raw) {
  if (raw.code == 0 || layout.returns.front() == 0) return raw.code == 0;
  const auto opcode = memory.read<uint8_t>(raw.instruction);
  return opcode != 0 && std::ranges::count(layout.returns, opcode) != 0;
}

bool is_alive(Memory& memory, const Layout& layout, uint64_t code) {
  // Freeing leaves 0 in place of the count, or a pointer. Above a pointer's bits there are flags.
  const uint64_t count = memory.read(code) & 0xffff'ffff'ffff;
  const bool is_counted = !layout.begins_with_count || (count != 0 && count <= UINT32_MAX);
  return is_counted && has_type(memory, layout, code, "code");
}

Frame name_frame(Memory& memory, const Layout& layout, const RawFrame& raw) {
  if (!has_type(memory, layout, raw.code, "code")) memory.fail();
  Frame frame{.loop = raw.loop, .code = raw.code, .bytecode = bytecode_of(memory, layout, raw)};
  const uint64_t name = memory.read(raw.code + layout.name);
  const uint64_t file = memory.read(raw.code + layout.file);
  frame.location = {read_text(memory, layout, name), read_text(memory, layout, file)};
  // From 3.13, such a frame stands between a constructor and its caller.
  if (name == file && frame.location.function == "__init__") return {};

  uint64_t offset = raw.instruction - frame.bytecode.begin;
  if (layout.minor == 10)
    offset = static_cast<uint64_t>(static_cast<int32_t>(raw.instruction)) * kInstructionBytes;
  // A frame that has not begun stands just before its first instruction.
  if (offset + kInstructionBytes == 0) offset = 0;
  if (!frame.bytecode.contains(frame.bytecode.begin + offset)) memory.fail();
  frame.location.line = line_at(memory, layout, raw.code, offset);
  return frame;
}

}  // namespace weft::stacks::python
