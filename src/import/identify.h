#pragma once

#include <span>
#include <string>

#include "base/file.h"
#include "import/format.h"

namespace weft {

/// What an input is, by its content.
struct Identity {
  std::string path;
  /// Inputs with the same `kind` and `origin` are read together. An empty origin, such as the boot
  /// of a crashed program's buffer, matches any.
  std::string kind;
  std::string origin;
  /// Of those, the ones with the same `series` are parts of one recording, and move as one.
  std::string series;
  /// With neither of these, it is a text log.
  const ImportFormat* format = nullptr;
  File weft_file;
};

/// Throws for what cannot be read.
Identity identify(const std::string& path, std::span<const ImportFormat> formats);

}  // namespace weft
