// A tile's calls and returns have their times in one stream, and their addresses in another.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "import/xrt/aie/config.h"
#include "import/xrt/aie/frames.h"

namespace weft::xrt::aie {

struct Function {
  Cycle begin = 0;
  Cycle end = 0;
  /// Of the call instruction, in the caller; and of the return instruction, in the function itself.
  std::optional<uint16_t> call_address;
  std::optional<uint16_t> return_address;
  /// How many calls were made before it returned.
  size_t inner_calls = 0;
  bool incomplete = false;
};

struct Functions {
  /// In the order of their calls.
  std::vector<Function> all;
  int64_t returns_without_call = 0;
  /// The two streams disagreed, and so later functions have no addresses.
  bool lost_step = false;
};

/// `visits` may be empty.
Functions find_functions(const Segment& times, const Slots& time_slots,
                         std::span<const Visit> visits, const Slots& visit_slots);

}  // namespace weft::xrt::aie
