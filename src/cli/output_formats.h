// The formats that a Trace can be written in.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/explain/options.h"
#include "export/chrome/writer.h"

namespace weft {

struct OutputSettings {
  /// The name that the file will have, for what goes beside it.
  std::string path;
  std::vector<std::string> inputs;
  explain::Options frames;
  chrome::View view = chrome::View::kTask;
  int frame_bits = 4;
  std::optional<Duration> threshold;
  std::optional<uint64_t> most_bytes;
};

struct OutputFormat {
  std::string_view extension;  // in lower case, with its dot
  std::string_view name;
  /// How to look at the file; "{0}" is its path, and "{1}" that of its save file for GTKWave.
  std::string_view next_step;
  void (*write)(const Trace&, const OutputSettings&, const File&);
  /// Whether it shows critical paths, and so heeds `frames`.
  bool explains = false;
};

/// Besides those in output_formats.cc. Each program defines this, as weft-agent has no report.
std::span<const OutputFormat> more_output_formats();

/// By the extension of `path`, in any letter case. Null if no format has it.
const OutputFormat* find_output_format(std::string_view path);

/// For messages: ".pftrace or .perfetto-trace (Perfetto), .txt (text log)".
std::string output_extensions();

}  // namespace weft
