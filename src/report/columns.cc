#include "report/columns.h"

#include <bit>
#include <span>

namespace weft::report {
namespace {

/// The sign goes into the lowest bit.
uint64_t zigzag(uint64_t value) { return value << 1 ^ (0 - (value >> 63)); }

}  // namespace

void Columns::Planes::add(Batch& values, size_t count) {
  uint64_t all_bits = 0;
  const auto encode = [&](auto code_of) {
    uint64_t last = previous;
    for (uint64_t& value : std::span(values).first(count)) all_bits |= value = code_of(value, last);
    previous = last;
  };
  const auto delta = [](uint64_t value, uint64_t& last) {
    return zigzag(value - std::exchange(last, value));
  };
  switch (coding) {
    case Coding::kPlain: encode([](uint64_t value, uint64_t) { return zigzag(value); }); break;
    case Coding::kDelta: encode(delta); break;
    case Coding::kLink:
      encode([&](uint64_t value, uint64_t& last) {
        return static_cast<int64_t>(value) == kNone ? 0 : delta(value, last) + 1;
      });
      break;
    case Coding::kReal: encode([](uint64_t value, uint64_t) { return value; }); break;
  }

  while (8 * bytes.size() < std::bit_width(all_bits)) bytes.emplace_back(length, '\0');
  for (size_t plane = 0; plane < bytes.size(); ++plane) {
    // A loop of a fixed length is one that the compiler turns into vector code.
    std::array<char, std::tuple_size_v<Batch>> part{};
    for (size_t i = 0; i < part.size(); ++i) part[i] = static_cast<char>(values[i] >> (8 * plane));
    bytes[plane].append(part.data(), count);
  }
  length += count;
}

std::vector<std::string> Columns::finish(Json& layout) {
  constexpr std::array kNames = {"plain", "delta", "link", "real"};
  std::vector<std::string> pieces;
  size_t offset = 0;
  for (auto& [names, column] : columns_) {
    layout[names.first][names.second] = {{"coding", kNames[static_cast<size_t>(column.coding)]},
                                         {"offset", offset},
                                         {"length", column.length},
                                         {"planes", column.bytes.size()}};
    offset += column.length * column.bytes.size();
    std::ranges::move(column.bytes, std::back_inserter(pieces));
  }
  return pieces;
}

}  // namespace weft::report
