#include <fmt/core.h>

#include <array>

#include "base/file.h"
#include "base/processes.h"
#include "capture/system/proc.h"
#include "capture/system/samplers.h"
#include "capture/system/watched_processes.h"

namespace weft {
namespace {

constexpr auto kBytesPerKiB = static_cast<int64_t>(kKiB);

std::string read_meminfo() { return read_small_file("/proc/meminfo").value_or(""); }

class MemorySampler : public Sampler {
 public:
  MemorySampler(const SystemContext& context, ChunkWriter& chunks) {
    const std::vector<std::string> usual = {"MemAvailable", "MemFree",  "Cached",
                                            "Dirty",        "SwapFree", "CmaFree"};
    const std::vector<std::string>& named = context.wanted.memory_rows;
    const std::string meminfo = read_meminfo();
    std::string absent;
    for (const std::string& row : named.empty() ? usual : named) {
      if (number_after(meminfo, row)) {
        const bool is_size = !row.starts_with("HugePages_");
        rows_.push_back({row, chunks.define_counter("memory", row, is_size ? "bytes" : ""),
                         is_size ? kBytesPerKiB : 1});
      } else if (!named.empty()) {
        absent += (absent.empty() ? "" : ", ") + row;
      }
    }
    if (!absent.empty()) context.tell("left out, since /proc/meminfo has no such rows: " + absent);
  }

  void sample(ChunkWriter& chunks) override {
    const std::string meminfo = read_meminfo();
    for (const Row& row : rows_) {
      const auto value = number_after(meminfo, row.name);
      if (value) add_value(chunks, row.counter, *value * row.scale);
    }
  }

 private:
  struct Row {
    std::string name;
    uint16_t counter;
    int64_t scale;
  };

  std::vector<Row> rows_;
};

/// Of the watched processes and their descendants.
class ProcessMemorySampler : public Sampler {
 public:
  ProcessMemorySampler(WatchedProcesses& processes, ChunkWriter& chunks) : processes_(processes) {
    for (size_t row = 0; row < kRows.size(); ++row) {
      counters_[row] = chunks.define_counter("memory", kRows[row], "bytes");
    }
  }

  void watch_process(pid_t pid, ChunkWriter& chunks) override {
    const auto id = static_cast<uint32_t>(pid);
    if (processes_.add(id)) sample_process(id, chunks);
  }

  void sample(ChunkWriter& chunks) override {
    for (const uint32_t pid : processes_.list(chunks.time())) sample_process(pid, chunks);
  }

 private:
  static constexpr std::array kRows = {"VmRSS", "RssAnon", "VmSize", "VmSwap"};

  void sample_process(uint32_t pid, ChunkWriter& chunks) const {
    const auto stat = read_process_stat(pid);
    const auto status = read_small_file(fmt::format("/proc/{}/status", pid));
    if (!stat || !status) return;
    for (size_t row = 0; row < kRows.size(); ++row) {
      const auto kib = number_after(*status, kRows[row]);
      if (kib) add_value(chunks, counters_[row], *kib * kBytesPerKiB, pid, *stat);
    }
  }

  WatchedProcesses& processes_;
  std::array<uint16_t, kRows.size()> counters_{};
};

}  // namespace

std::unique_ptr<Sampler> sample_memory(const SystemContext& context, ChunkWriter& chunks) {
  return std::make_unique<MemorySampler>(context, chunks);
}

std::unique_ptr<Sampler> sample_process_memory(WatchedProcesses& processes, ChunkWriter& chunks) {
  return std::make_unique<ProcessMemorySampler>(processes, chunks);
}

}  // namespace weft
