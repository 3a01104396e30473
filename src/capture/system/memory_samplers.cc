#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/file.h"
#include "base/processes.h"
#include "capture/system/proc.h"
#include "capture/system/samplers.h"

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
  ProcessMemorySampler(const SystemContext& context, ChunkWriter& chunks)
      : launcher_(context.launches_command ? static_cast<uint32_t>(getpid()) : UINT32_MAX) {
    for (size_t row = 0; row < kRows.size(); ++row) {
      counters_[row] = chunks.define_counter("memory", kRows[row], "bytes");
    }
  }

  void watch_process(pid_t pid, ChunkWriter& chunks) override {
    const auto id = static_cast<uint32_t>(pid);
    Process& process = processes_[id];
    if (!std::exchange(process.is_watched, true)) sample_process(id, chunks);
  }

  void sample(ChunkWriter& chunks) override {
    list_processes();
    find_descendants();
    for (const auto& [pid, process] : processes_) {
      if (process.is_watched) sample_process(pid, chunks);
    }
  }

 private:
  static constexpr std::array kRows = {"VmRSS", "RssAnon", "VmSize", "VmSwap"};

  struct Process {
    uint32_t parent = 0;
    bool is_watched = false;
  };

  /// Reads only the processes that are new, since a machine may have thousands.
  void list_processes() {
    const std::vector<uint32_t> pids = numbered_entries("/proc");
    std::erase_if(processes_, [&](const auto& entry) {
      return !std::ranges::binary_search(pids, entry.first);
    });
    for (const uint32_t pid : pids) {
      const auto [entry, is_new] = processes_.try_emplace(pid);
      if (is_new) entry->second.parent = read_process_stat(pid).value_or(ProcessStat()).parent;
    }
  }

  void find_descendants() {
    for (bool found = true; std::exchange(found, false);) {
      for (auto& [pid, process] : processes_) {
        if (process.is_watched) continue;
        const auto parent = processes_.find(process.parent);
        process.is_watched = process.parent == launcher_ ||
                             (parent != processes_.end() && parent->second.is_watched);
        found |= process.is_watched;
      }
    }
  }

  void sample_process(uint32_t pid, ChunkWriter& chunks) const {
    const auto stat = read_process_stat(pid);
    const auto status = read_small_file(fmt::format("/proc/{}/status", pid));
    if (!stat || !status) return;
    for (size_t row = 0; row < kRows.size(); ++row) {
      const auto kib = number_after(*status, kRows[row]);
      if (!kib) continue;
      format::Draft record(format::RecordType::kProcessCounter, counters_[row]);
      record.payload()
          .word(static_cast<format::Word>(*kib * kBytesPerKiB))
          .word(pid)
          .word(static_cast<format::Word>(stat->start.ns()))
          .text(stat->name.c_str());
      chunks.make_room();
      chunks.add(record);
    }
  }

  uint32_t launcher_;
  std::array<uint16_t, kRows.size()> counters_{};
  std::map<uint32_t, Process> processes_;
};

}  // namespace

std::unique_ptr<Sampler> sample_memory(const SystemContext& context, ChunkWriter& chunks) {
  return std::make_unique<MemorySampler>(context, chunks);
}

std::unique_ptr<Sampler> sample_process_memory(const SystemContext& context, ChunkWriter& chunks) {
  return std::make_unique<ProcessMemorySampler>(context, chunks);
}

}  // namespace weft
