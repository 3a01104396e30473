// Four checks of a runtime's calls, operators and tasks, against fixed limits.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "analysis/explain/index.h"

namespace weft::explain {

/// The instances of one name that a check flags.
struct Finding {
  StringId name;
  /// Which of the delays, or what the thread mostly did in the worst instance; may be empty.
  std::string_view note;
  size_t count = 0;
  size_t flagged = 0;
  Duration mean = 0;
  Duration worst = 0;
  Timestamp worst_ts;
};

struct Check {
  std::string_view id;
  std::string_view title;
  /// How many instances it looked at.
  size_t examined = 0;
  /// The worst first.
  std::vector<Finding> findings;
};

std::array<Check, 4> run_checks(const Index& index);

}  // namespace weft::explain
