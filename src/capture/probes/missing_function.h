#pragma once

#include <set>
#include <span>
#include <string>

#include "capture/probes/function_pattern.h"

namespace weft::probes {

struct MissingFunction {
  /// With the remedy.
  std::string line;
  /// It looks like a slip, and not like a function of a file that is still to be loaded.
  bool is_likely_mistake = false;
  /// What the user gave.
  std::string wish;
};

/// Why `text` matches no function in the files at `paths`.
MissingFunction explain_missing(const std::string& text, const FunctionPattern& pattern,
                                std::span<const std::string> paths);

/// Why `text` had no calls, although the files at `probed`, among those at `paths`, have it.
std::string explain_uncalled(const std::string& text, const std::set<std::string>& probed,
                             std::span<const std::string> paths);

}  // namespace weft::probes
