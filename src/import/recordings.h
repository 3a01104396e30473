// Finds out what each input is, and which of them belong together.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "import/format.h"
#include "import/merge/alignment.h"

namespace weft {

/// Inputs that are read into one builder: those of a foreign format, or Weft's own of one boot.
struct RecordingFiles {
  std::string first_path;
  std::optional<std::string> wish;
  /// Weft's own formats are in one array, whose order is that of reading.
  std::map<const ImportFormat*, Reading> readings;
};

/// In the order of their first paths. A wish for a file is one for the whole series that it is in,
/// which is then read by itself. A file that is named twice counts once. Throws for what cannot be
/// read.
std::vector<RecordingFiles> gather_recordings(std::span<const std::string> paths,
                                              std::span<const ImportFormat> formats,
                                              const merge::Wishes& wishes);

}  // namespace weft
