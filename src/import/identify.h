#pragma once

#include <span>
#include <string>

#include "import/format.h"

namespace weft {

/// An input and its format. Its `content` is gone.
struct Identity : Candidate {
  const ImportFormat* format = nullptr;
};

/// Among Weft's own formats, and then `others`. Throws for what cannot be read.
Identity identify(const std::string& path, std::span<const ImportFormat> others);

}  // namespace weft
