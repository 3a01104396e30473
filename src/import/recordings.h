// Finds out what each input is, and which of them belong together.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/file.h"
#include "import/format.h"
#include "import/merge/alignment.h"

namespace weft {

/// Inputs that are read at once: those of a foreign format, or Weft's own of one boot.
struct RecordingFiles {
  std::vector<std::string> paths;
  std::optional<std::string> wish;
  const ImportFormat* format = nullptr;
  std::vector<File> weft_files;
  std::vector<std::string> text_logs;
};

/// In the order of their first paths. A wish for a file is one for the whole series that it is in,
/// which is then read by itself. A file that is named twice counts once. Throws for what cannot be
/// read.
std::vector<RecordingFiles> gather_recordings(std::span<const std::string> paths,
                                              std::span<const ImportFormat> formats,
                                              const merge::Wishes& wishes);

}  // namespace weft
