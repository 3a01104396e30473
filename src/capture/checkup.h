#pragma once

#include <string>
#include <vector>

namespace weft {

/// One thing that recording depends on.
struct Finding {
  enum Grade { kFine, kLimited, kBroken };

  std::string subject;
  Grade grade = kFine;
  std::string text;
  /// Unless it is fine.
  std::string fix;
};

/// Tries each thing, and leaves nothing behind.
std::vector<Finding> check_machine();

}  // namespace weft
