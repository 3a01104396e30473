// The CPU limits that the watched processes are under, and when those held them back.
#include <fmt/core.h>

#include <map>

#include "base/file.h"
#include "capture/system/cgroups.h"
#include "capture/system/samplers.h"
#include "capture/system/watched_processes.h"

namespace weft {
namespace {

/// Twice in a limit's usual period of 100 ms, so that each time it runs out is seen apart.
constexpr Duration kThrottlingPeriod = 50 * kMillisecond;

class QuotaSampler : public Sampler {
 public:
  explicit QuotaSampler(WatchedProcesses& processes)
      : cgroups_(read_small_file("/proc/self/mountinfo").value_or("")), processes_(processes) {}

  // A launcher may have moved the process to another cgroup since the last call.
  void watch_process(pid_t pid, ChunkWriter& chunks) override {
    processes_.add(static_cast<uint32_t>(pid));
    Known known;
    sample_limits(static_cast<uint32_t>(pid), known, chunks);
  }

  void sample(ChunkWriter& chunks) override {
    // A last sample for those whose processes have gone.
    sample_throttling(chunks);
    for (auto& [name, cgroup] : limited_) cgroup.is_in_use = false;
    Known known;
    for (const uint32_t pid : processes_.list(chunks.time())) sample_limits(pid, known, chunks);
  }

  Timestamp sample_between(Timestamp time, ChunkWriter& chunks) override {
    if (time >= due_) sample_throttling(chunks);
    return due_;
  }

 private:
  /// By the text of /proc/PID/cgroup, which most processes share.
  using Known = std::map<std::string, std::vector<CpuLimit>>;

  struct Limited {
    CpuLimit limit;
    uint16_t quota_counter = 0;
    uint16_t period_counter = 0;
    uint16_t throttled_counter = 0;
    bool is_in_use = false;
  };

  void sample_limits(uint32_t pid, Known& known, ChunkWriter& chunks) {
    const auto [entry, is_new] =
        known.try_emplace(read_small_file(fmt::format("/proc/{}/cgroup", pid)).value_or(""));
    if (is_new) entry->second = cgroups_.limits_of(entry->first);
    const auto process = entry->second.empty() ? std::nullopt : read_process_stat(pid);
    if (!process) return;
    for (const CpuLimit& limit : entry->second)
      add_value(chunks, use(limit, chunks).quota_counter, limit.quota, pid, *process);
  }

  const Limited& use(const CpuLimit& limit, ChunkWriter& chunks) {
    const auto define = [&](std::string_view what) {
      return chunks.define_counter("cgroup", fmt::format("{} {}", limit.cgroup, what), "ns");
    };
    const auto [entry, is_new] = limited_.try_emplace(limit.cgroup);
    Limited& cgroup = entry->second;
    if (is_new) {
      cgroup = {limit, define("quota"), define("period"), define("throttled")};
    }
    if (std::exchange(cgroup.is_in_use, true)) return cgroup;
    add_value(chunks, cgroup.period_counter, limit.period);
    if (is_new) add_throttled(cgroup, chunks);
    due_ = std::min(due_, chunks.time() + kThrottlingPeriod);
    return cgroup;
  }

  static void add_throttled(const Limited& cgroup, ChunkWriter& chunks) {
    const std::optional<Duration> throttled = cgroup.limit.read_throttled();
    // The recorder may be held back too, and the value must not be newer than its time.
    chunks.advance_to(now());
    if (throttled) add_value(chunks, cgroup.throttled_counter, *throttled);
  }

  void sample_throttling(ChunkWriter& chunks) {
    due_ = kMaxTimestamp;
    for (const auto& [name, cgroup] : limited_) {
      if (!cgroup.is_in_use) continue;
      add_throttled(cgroup, chunks);
      due_ = chunks.time() + kThrottlingPeriod;
    }
  }

  CpuCgroups cgroups_;
  WatchedProcesses& processes_;
  std::map<std::string, Limited> limited_;
  Timestamp due_ = kMaxTimestamp;
};

}  // namespace

std::unique_ptr<Sampler> sample_cpu_quotas(WatchedProcesses& processes, ChunkWriter&) {
  return std::make_unique<QuotaSampler>(processes);
}

}  // namespace weft
