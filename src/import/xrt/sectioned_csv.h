// XRT's trace files, "VTF": HEADER, STRUCTURE, MAPPING, EVENTS and DEPENDENCIES.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "import/xrt/run_builder.h"
#include "import/xrt/spans.h"

namespace weft::xrt {

struct CsvHeader {
  std::optional<int64_t> pid;
  std::string generated_on;
  bool is_of_device = false;
  std::string platform;
  std::string xrt_version;
};

CsvHeader read_csv_header(const std::string& path);

/// Reads each series: a file and its continuations, in order. A span may end in a later file than
/// it began in.
Spans read_sectioned_csv(std::span<const std::vector<std::string>> all_series, RunBuilder& run);

}  // namespace weft::xrt
