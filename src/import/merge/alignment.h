#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "import/merge/part.h"

namespace weft::merge {

/// How the user wants inputs moved: by an offset, to the "start", or to an event.
struct Wishes {
  std::map<std::string, std::string> by_path;
  /// For all others but the first.
  std::optional<std::string> for_the_rest;

  bool empty() const { return by_path.empty() && !for_the_rest; }
};

/// Of each `[TRACE=]HOW`. Throws UsageError.
Wishes parse_alignments(std::span<const std::string> alignments,
                        std::span<const std::string> paths);

/// Sets each part's `shift`, `anchor` and error, by its wish or a shared clock, and says how in its
/// metadata. The first part without a wish keeps its times, as does, with a warning, one that has
/// nothing in common with the others.
void align(std::span<Part> parts);

}  // namespace weft::merge
