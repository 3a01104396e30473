// Where a 64-bit CPython keeps what a call stack needs. tests/python/test_stacks.py checks these
// numbers against each version's headers.
#pragma once

#include <array>
#include <cstdint>

namespace weft::stacks::python {

constexpr uint32_t kOldestMinor = 10;
constexpr uint32_t kNewestMinor = 15;

/// Offsets in bytes. One that a version lacks is 0.
struct Layout {
  /// 11 for Python 3.11.
  uint32_t minor = 0;

  uint32_t first_interpreter = 0;  // in _PyRuntime
  uint32_t next_interpreter = 0;
  uint32_t first_thread = 0;

  // In a thread's state.
  uint32_t next_thread = 0;
  uint32_t pthread = 0;
  uint32_t tid = 0;
  /// Up to 3.12, each call of the evaluation loop has a "C frame" on the native stack.
  uint32_t c_frame = 0;
  uint32_t previous_c_frame = 0;
  /// Where their chain ends. Only 3.10 needs it.
  uint32_t root_c_frame = 0;
  /// In 3.11 and 3.12, it is in the C frame.
  uint32_t current_frame = 0;

  // In a frame.
  uint32_t caller = 0;
  uint32_t code = 0;
  /// A pointer, but an index in 3.10.
  uint32_t instruction = 0;
  uint32_t owner = 0;
  /// Without the GIL, each thread runs its own copy of the bytecode.
  uint32_t copy_index = 0;

  // In a code object.
  uint32_t file = 0;
  uint32_t name = 0;
  uint32_t line_table = 0;
  uint32_t first_line = 0;
  /// In 3.10, a pointer to a `bytes`.
  uint32_t bytecode = 0;
  uint32_t copies = 0;

  // In other objects.
  /// Each begins with its count of references, unless the build has no GIL.
  bool begins_with_count = true;
  uint32_t type = 8;
  uint32_t size = 16;
  uint32_t type_name = 24;
  uint32_t bytes_data = 32;
  uint32_t text_state = 32;
  /// How far into that state the width of a character is, in bits.
  uint32_t text_kind_bit = 2;
  uint32_t ascii_data = 0;
  uint32_t unicode_data = 0;

  /// The opcodes that end a function, in the versions whose frames keep their code afterwards.
  std::array<uint8_t, 2> returns{};
};

// clang-format off
/// These do not describe themselves.
constexpr std::array kOldLayouts{
    Layout{.minor = 10, .first_interpreter = 32, .first_thread = 8,
           .next_thread = 8, .pthread = 176, .c_frame = 48, .previous_c_frame = 8,
           .root_c_frame = 264, .current_frame = 24,
           .caller = 24, .code = 32, .instruction = 96,
           .file = 104, .name = 112, .line_table = 120, .first_line = 40, .bytecode = 48,
           .ascii_data = 48, .unicode_data = 72},
    Layout{.minor = 11, .first_interpreter = 40, .first_thread = 16,
           .next_thread = 8, .pthread = 152, .tid = 160, .c_frame = 56, .previous_c_frame = 16,
           .current_frame = 8,
           .caller = 48, .code = 32, .instruction = 56, .owner = 69,
           .file = 112, .name = 128, .line_table = 136, .first_line = 72, .bytecode = 184,
           .ascii_data = 48, .unicode_data = 72, .returns = {83}},
    Layout{.minor = 12, .first_interpreter = 40, .first_thread = 72,
           .next_thread = 8, .pthread = 136, .tid = 144, .c_frame = 56, .previous_c_frame = 8,
           .caller = 8, .code = 0, .instruction = 56, .owner = 70,
           .file = 112, .name = 128, .line_table = 136, .first_line = 68, .bytecode = 192,
           .ascii_data = 40, .unicode_data = 56, .returns = {83, 121}}};
// clang-format on

/// From 3.13, _PyRuntime begins with a _Py_DebugOffsets: words that give the offsets. Its own
/// layout changes with each version. These are the numbers of the words that are needed.
struct OffsetWords {
  uint8_t next_thread;
  uint8_t tid;
  uint8_t caller;
  uint8_t file;
  uint8_t type;
  uint8_t type_name;
  uint8_t size;
  uint8_t text_state;
};

constexpr std::array kOffsetWords{OffsetWords{21, 25, 29, 35, 45, 47, 65, 68},
                                  OffsetWords{24, 28, 32, 40, 51, 53, 75, 78},
                                  OffsetWords{24, 31, 40, 48, 59, 61, 87, 90}};
static_assert(kOldestMinor + kOldLayouts.size() + kOffsetWords.size() == kNewestMinor + 1);

using DebugOffsets = std::array<uint64_t, 96>;

/// `minor` is from 13 to kNewestMinor.
constexpr Layout layout_from(const DebugOffsets& words, uint32_t minor) {
  const OffsetWords& at = kOffsetWords[minor - kOldestMinor - kOldLayouts.size()];
  const auto word = [&](uint32_t index) { return static_cast<uint32_t>(words[index]); };
  // 3.13 without the GIL has neither copies of the bytecode nor another state for its strings.
  const bool has_copies = words[2] != 0 && minor >= 14;
  return {.minor = minor,
          .first_interpreter = word(5),
          .next_interpreter = word(8),
          .first_thread = word(9),
          .next_thread = word(at.next_thread),
          .tid = word(at.tid),
          .current_frame = word(at.next_thread + 2U),
          .caller = word(at.caller),
          .code = word(at.caller + 1U),
          .instruction = word(at.caller + 2U),
          .owner = word(at.caller + 4U),
          .copy_index = has_copies ? word(at.caller + 6U) : 0,
          .file = word(at.file),
          .name = word(at.file + 2U),
          .line_table = word(at.file + 3U),
          .first_line = word(at.file + 4U),
          .bytecode = word(at.file + 8U),
          .copies = has_copies ? word(at.file + 9U) : 0,
          .begins_with_count = words[2] == 0,
          .type = word(at.type),
          .size = word(at.size),
          .type_name = word(at.type_name),
          .bytes_data = word(at.size + 1U),
          .text_state = word(at.text_state),
          .text_kind_bit = has_copies ? 8U : 2U,
          .ascii_data = word(at.text_state + 2U),
          .unicode_data = word(at.text_state + 2U) + 16,
          .returns = minor == 13 ? std::array<uint8_t, 2>{36, 103} : std::array<uint8_t, 2>{}};
}

}  // namespace weft::stacks::python
