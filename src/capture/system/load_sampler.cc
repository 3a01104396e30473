#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <map>

#include "base/file.h"
#include "capture/system/proc.h"
#include "capture/system/samplers.h"

namespace weft {
namespace {

/// Each value is for the time since the sample before.
class LoadSampler : public Sampler {
 public:
  void sample(ChunkWriter& chunks) override {
    for (const auto& [cpu, ticks] : parse_cpu_ticks(read_small_file("/proc/stat").value_or("")))
      sample_cpu(chunks, cpu, ticks);
  }

 private:
  struct Cpu {
    CpuTicks ticks;
    Timestamp time;
    uint16_t load_counter;
    uint16_t steal_counter;
  };

  void sample_cpu(ChunkWriter& chunks, uint32_t number, const CpuTicks& ticks) {
    const auto known = cpus_.find(number);
    if (known == cpus_.end()) {
      const auto define = [&](std::string_view what) {
        return chunks.define_counter("load", fmt::format("cpu {} {}", number, what), "%", number);
      };
      cpus_[number] = {ticks, chunks.time(), define("load"), define("steal")};
      return;
    }
    Cpu& cpu = known->second;
    // The kernel's figure for idle time can step back.
    const auto since = [&](int64_t CpuTicks::* part) {
      return static_cast<double>(std::max<int64_t>(ticks.*part - cpu.ticks.*part, 0));
    };
    const double total = since(&CpuTicks::busy) + since(&CpuTicks::idle) + since(&CpuTicks::steal);
    if (total == 0) return;
    const auto add_share = [&](uint16_t counter, int64_t CpuTicks::* part) {
      chunks.make_room();
      chunks.add(format::RecordType::kMean, counter,
                 std::array{std::bit_cast<format::Word>(100 * since(part) / total),
                            static_cast<format::Word>(cpu.time.ns())});
    };
    add_share(cpu.load_counter, &CpuTicks::busy);
    // A machine that is not virtual needs no track for it.
    if (ticks.steal != 0) add_share(cpu.steal_counter, &CpuTicks::steal);
    cpu.time = chunks.time();
    cpu.ticks = ticks;
  }

  std::map<uint32_t, Cpu> cpus_;
};

}  // namespace

std::unique_ptr<Sampler> sample_cpu_load(const SystemContext&, ChunkWriter&) {
  return std::make_unique<LoadSampler>();
}

}  // namespace weft
