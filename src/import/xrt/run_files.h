// Which files make up the run that the user means.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "import/xrt/file_kind.h"
#include "import/xrt/run_builder.h"

namespace weft::xrt {

struct RunFile {
  std::string path;
  FileKind kind{};
};

struct RunFiles {
  std::optional<int64_t> pid;
  /// Each sectioned CSV, followed by its continuation files.
  std::vector<std::vector<std::string>> series;
  std::optional<std::string> profile_summary;
  std::vector<RunFile> aie_packets;
  std::vector<std::string> aie_configs;
  std::vector<std::string> aie_timestamps;
};

bool is_run_or_part_of_one(const std::string& path);

/// `paths` are one folder, or lie in it. Throws if they lead to no file that can hold a trace.
RunFiles find_run_files(std::span<const std::string> paths, RunBuilder& run);

/// The file's name as XRT wrote it: without its folder, and without `.gz` or `.zst`.
std::string plain_name(const std::string& path);

}  // namespace weft::xrt
