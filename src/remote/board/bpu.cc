#include "remote/board/bpu.h"

#include <fmt/core.h>

#include "base/file.h"
#include "config/config_file.h"
#include "config/values.h"

namespace weft::remote {

std::vector<Switch> bpu_trace_switches() {
  const std::string root = "/sys/devices/system/bpu";
  constexpr uint64_t kMostCores = 64;
  const auto text = read_small_file(root + "/core_num");
  if (!text)
    throw Error(fmt::format("--bpu: the board has no {}/core_num, and so no BPU driver", root));
  const auto cores = to_number(*text);
  if (!cores || *cores == 0 || *cores > kMostCores) {
    throw Error(fmt::format("--bpu: {}/core_num says {}; load the BPU driver, and let it start",
                            root, excerpt(trim(*text))));
  }

  std::vector<Switch> switches;
  for (uint64_t core = 0; core < *cores; ++core) {
    // The driver refuses to trace a core that has power.
    const std::string power = fmt::format("{}/bpu{}/power_enable", root, core);
    if (const auto state = read_small_file(power); state && trim(*state) != "0")
      switches.push_back({power, "0"});
    switches.push_back({fmt::format("{}/bpu{}/trace", root, core), "1", "0"});
  }
  return switches;
}

}  // namespace weft::remote
