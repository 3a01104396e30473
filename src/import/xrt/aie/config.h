// What the eight trace slots of each part of a tile were set to watch.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <map>

namespace weft::xrt::aie {

enum class Module : uint8_t { kCore, kMemory, kMemoryTile, kInterface };

/// One trace unit. Rows count from the interface row.
struct Source {
  int64_t column = 0;
  int64_t row = 0;
  Module module{};

  auto operator<=>(const Source&) const = default;
};

/// Each module numbers its events in its own way. Zero is none.
struct Event {
  Module module{};
  int64_t number = 0;

  bool operator==(const Event&) const = default;
};

using Slots = std::array<Event, 8>;
using Config = std::map<Source, Slots>;

}  // namespace weft::xrt::aie
