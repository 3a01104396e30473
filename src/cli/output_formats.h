// The formats that a Trace can be written in.
#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/explain/options.h"
#include "base/output_file.h"
#include "export/chrome/writer.h"
#include "request/report_choice.h"
#include "trace/stack_rows.h"

namespace weft {

struct OutputSettings {
  /// The name that the file will have, for what goes beside it.
  std::string path;
  std::vector<std::string> inputs;
  Readers readers = Readers::kUsual;
  explain::Options frames;
  chrome::View view = chrome::View::kTask;
  int frame_bits = 4;
  SampleKind samples = SampleKind::kCpu;
  ReportChoice report;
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

/// What is made of traces is private if one holds the system's events, or was read from a file that
/// is private.
Readers readers_of_conversion(std::initializer_list<const Trace*> traces,
                              std::span<const std::string> inputs);

/// Besides those in output_formats.cc. Each program defines this, as weft-agent has no report.
std::span<const OutputFormat> more_output_formats();

/// By the extension of `path`, in any letter case. Null if no format has it.
const OutputFormat* find_output_format(std::string_view path);

/// For messages: ".pftrace or .perfetto-trace (Perfetto), .txt (text log)".
std::string output_extensions();

}  // namespace weft
