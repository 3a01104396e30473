// What every reader provides. To read one more format, add a folder that defines
// `ImportFormat weft::FOLDER::import_format()`, and name it in CMakeLists.txt.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "import/common/input.h"
#include "trace/window.h"

namespace weft {

class TraceBuilder;

/// One input, while its format is sought. The format that recognises it may fill in the rest.
struct Candidate {
  std::string path;
  /// To peek into. Null for a folder.
  Input* content = nullptr;

  /// Inputs with the same `group` and `origin` are read together. An empty origin, such as the
  /// boot of a crashed program's buffer, matches any.
  std::string group = path;
  std::string origin;
  /// Of those, the ones with the same `series` are parts of one recording, and move as one.
  std::string series;
  /// Open on `path`. A format may put another in its place, such as a decompressed copy.
  File file;

  std::string_view head() const { return content->peek(64 * kKiB); }
};

/// Inputs of one format that are read together.
struct Reading {
  std::vector<std::string> paths;
  /// Their candidates' files, if the format `keeps_files`.
  std::vector<File> files;
  /// What lies outside need not be read. The trace is cut to it afterwards, so a reader narrows it
  /// to leave out more.
  Window window;
};

struct ImportFormat {
  std::string_view name;
  /// By content, and quickly.
  bool (*recognises)(Candidate& candidate) = nullptr;
  /// Throws if nothing can be read. Only formats that share a group find rows in the builder.
  void (*read)(Reading& reading, TraceBuilder& builder) = nullptr;
  /// Optional. As `recognises`, for an input that no format did. It may read the whole file.
  bool (*finds)(Candidate& candidate) = nullptr;
  /// Otherwise it is asked about no folder.
  bool reads_folders = false;
  /// For files that may be removed or replaced while they are read.
  bool keeps_files = false;
  /// Its rows come from a Trace or from libweft, and need none of tidy_up.h.
  bool is_own = false;
};

/// In the library weft_foreign, which weft-agent does without.
std::span<const ImportFormat> foreign_formats();

/// The group of Weft's recordings and text logs, whose times count from a boot.
constexpr const char* kOwnGroup = "Weft";

}  // namespace weft
