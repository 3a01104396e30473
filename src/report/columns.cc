#include "report/columns.h"

#include <array>
#include <bit>

namespace weft::report {
namespace {

/// The sign goes into the lowest bit.
uint64_t zigzag(uint64_t value) { return value << 1 ^ (0 - (value >> 63)); }

}  // namespace

void Columns::add(const char* table, const char* column, Coding coding,
                  std::vector<int64_t>& values) {
  uint64_t previous = 0;
  uint64_t all_bits = 0;
  for (int64_t& value : values) {
    auto code = static_cast<uint64_t>(value);
    switch (coding) {
      case Coding::kPlain: code = zigzag(code); break;
      case Coding::kDelta: code = zigzag(code - std::exchange(previous, code)); break;
      case Coding::kLink:
        code = value == kNone ? 0 : zigzag(code - std::exchange(previous, code)) + 1;
        break;
      case Coding::kReal: break;
    }
    all_bits |= code;
    value = static_cast<int64_t>(code);
  }

  const size_t planes = (std::bit_width(all_bits) + 7) / 8;
  constexpr std::array kNames = {"plain", "delta", "link", "real"};
  layout_[table][column] = {{"coding", kNames[static_cast<size_t>(coding)]},
                            {"offset", bytes_.size()},
                            {"length", values.size()},
                            {"planes", planes}};
  for (size_t plane = 0; plane < planes; ++plane) {
    for (const int64_t code : values) bytes_ += static_cast<char>(code >> (8 * plane));
  }
}

}  // namespace weft::report
