// The two JSON files of a run. They are read together, to compile the JSON library only once.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "import/xrt/aie/config.h"

namespace weft::xrt {

struct RunSummary {
  struct Entry {
    std::string name;
    std::string type;
  };

  std::optional<int64_t> pid;
  int64_t written_ms = 0;
  std::vector<Entry> files;
};

/// Both throw an Error that gives only the fault, without the path.
RunSummary read_run_summary(const std::string& path);
aie::Config read_aie_config(const std::string& path);

}  // namespace weft::xrt
