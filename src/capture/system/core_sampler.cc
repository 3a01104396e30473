// What kind of core each CPU is. That does not change, but every part of a recording needs it.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/file.h"
#include "base/number.h"
#include "base/text.h"
#include "capture/system/proc.h"
#include "capture/system/samplers.h"

namespace weft {
namespace {

using CpuFigures = std::map<uint32_t, int64_t>;

constexpr const char* kCpuFolder = "/sys/devices/system/cpu";

CpuFigures read_for_each_cpu(std::string_view file) {
  CpuFigures figures;
  for (const uint32_t cpu : numbered_entries(kCpuFolder, "cpu")) {
    const auto text = read_small_file(fmt::format("{}/cpu{}/{}", kCpuFolder, cpu, file));
    if (const auto figure = parse_as<int64_t>(trim(text.value_or("")))) figures[cpu] = *figure;
  }
  return figures;
}

/// The file has a list such as "1,4-7".
CpuFigures read_tickless_cpus() {
  const std::string list = read_small_file(fmt::format("{}/nohz_full", kCpuFolder)).value_or("");
  CpuFigures figures;
  for (const std::string_view range : split(trim(list), ',')) {
    const auto first = parse_as<uint16_t>(range.substr(0, range.find('-')));
    const auto last = parse_as<uint16_t>(range.substr(range.find('-') + 1));
    if (!first || !last) continue;
    for (uint32_t cpu = *first; cpu <= *last; ++cpu) figures[cpu] = 1;
  }
  return figures;
}

class CoreSampler : public Sampler {
 public:
  explicit CoreSampler(ChunkWriter& chunks) {
    const auto define = [&](const CpuFigures& figures, std::string_view what, const char* unit) {
      for (const auto& [cpu, figure] : figures) {
        const std::string name = fmt::format("cpu {} {}", cpu, what);
        values_.emplace_back(chunks.define_counter("cpukind", name, unit, cpu), figure);
      }
    };
    // A kernel that knows nothing of its cores gives them all the same capacity.
    const CpuFigures capacities = read_for_each_cpu("cpu_capacity");
    if (std::ranges::any_of(capacities, [&](const auto& entry) {
          return entry.second != capacities.begin()->second;
        })) {
      define(capacities, "capacity", "");
    }
    define(read_for_each_cpu("cpufreq/cpuinfo_max_freq"), "top frequency", "kHz");
    define(read_tickless_cpus(), "tickless", "");
  }

  void sample(ChunkWriter& chunks) override {
    for (const auto& [counter, value] : values_) add_value(chunks, counter, value);
  }

 private:
  std::vector<std::pair<uint16_t, int64_t>> values_;
};

}  // namespace

std::unique_ptr<Sampler> sample_core_kinds(const SystemContext&, ChunkWriter& chunks) {
  return std::make_unique<CoreSampler>(chunks);
}

}  // namespace weft
