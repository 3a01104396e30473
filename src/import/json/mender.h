#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "import/common/repairs.h"

namespace weft::json {

/// One value of a file, rewritten so that a strict parser takes its strings.
struct Mended {
  enum class Status : uint8_t { kWhole, kUnfinished, kMalformed, kBeyondLimit };

  struct Mend {
    Repair repair;
    size_t at = 0;
  };

  Status status{};
  /// How much of the original was read.
  size_t length = 0;
  std::string json;
  std::vector<Mend> mends;
  std::string_view limit;
};

/// Takes the value with which `text` begins. It notices enough faults of grammar not to run on into
/// the next event, and leaves the others to the parser.
Mended mend_value(std::string_view text);

}  // namespace weft::json
