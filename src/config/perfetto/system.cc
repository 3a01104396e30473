// The data sources linux.ftrace, linux.sys_stats and linux.process_stats.
#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>

#include "config/perfetto/data_sources.h"
#include "config/values.h"

namespace weft {
namespace {

struct CoveredEvent {
  const char* name;
  bool SystemSources::* source;
};

constexpr CoveredEvent kCoveredEvents[] = {
    {"sched/sched_switch", &SystemSources::sched},
    {"sched/sched_waking", &SystemSources::sched},
    {"sched/sched_wakeup", &SystemSources::sched},
    {"sched/sched_wakeup_new", &SystemSources::sched},
    {"sched/sched_stat_runtime", &SystemSources::sched},
    {"irq/irq_handler_entry", &SystemSources::irq},
    {"irq/irq_handler_exit", &SystemSources::irq},
    {"irq/softirq_entry", &SystemSources::irq},
    {"irq/softirq_exit", &SystemSources::irq},
    {"sched/sched_process_exec", &SystemSources::lifetimes},
    {"sched/sched_process_exit", &SystemSources::lifetimes},
    {"sched/sched_process_fork", &SystemSources::lifetimes},
    {"sched/sched_process_free", &SystemSources::lifetimes},
    {"task/task_newtask", &SystemSources::lifetimes},
    {"task/task_rename", &SystemSources::lifetimes},
    {"power/cpu_frequency", &SystemSources::power},
    {"power/cpu_idle", &SystemSources::power},
};

struct MemoryRow {
  std::string_view counter;
  std::string_view row;
};

/// In the order of Perfetto's enum, which counts from 1.
constexpr MemoryRow kMemoryRows[] = {
    {"MEMINFO_MEM_TOTAL", "MemTotal"},
    {"MEMINFO_MEM_FREE", "MemFree"},
    {"MEMINFO_MEM_AVAILABLE", "MemAvailable"},
    {"MEMINFO_BUFFERS", "Buffers"},
    {"MEMINFO_CACHED", "Cached"},
    {"MEMINFO_SWAP_CACHED", "SwapCached"},
    {"MEMINFO_ACTIVE", "Active"},
    {"MEMINFO_INACTIVE", "Inactive"},
    {"MEMINFO_ACTIVE_ANON", "Active(anon)"},
    {"MEMINFO_INACTIVE_ANON", "Inactive(anon)"},
    {"MEMINFO_ACTIVE_FILE", "Active(file)"},
    {"MEMINFO_INACTIVE_FILE", "Inactive(file)"},
    {"MEMINFO_UNEVICTABLE", "Unevictable"},
    {"MEMINFO_MLOCKED", "Mlocked"},
    {"MEMINFO_SWAP_TOTAL", "SwapTotal"},
    {"MEMINFO_SWAP_FREE", "SwapFree"},
    {"MEMINFO_DIRTY", "Dirty"},
    {"MEMINFO_WRITEBACK", "Writeback"},
    {"MEMINFO_ANON_PAGES", "AnonPages"},
    {"MEMINFO_MAPPED", "Mapped"},
    {"MEMINFO_SHMEM", "Shmem"},
    {"MEMINFO_SLAB", "Slab"},
    {"MEMINFO_SLAB_RECLAIMABLE", "SReclaimable"},
    {"MEMINFO_SLAB_UNRECLAIMABLE", "SUnreclaim"},
    {"MEMINFO_KERNEL_STACK", "KernelStack"},
    {"MEMINFO_PAGE_TABLES", "PageTables"},
    {"MEMINFO_COMMIT_LIMIT", "CommitLimit"},
    {"MEMINFO_COMMITED_AS", "Committed_AS"},
    {"MEMINFO_VMALLOC_TOTAL", "VmallocTotal"},
    {"MEMINFO_VMALLOC_USED", "VmallocUsed"},
    {"MEMINFO_VMALLOC_CHUNK", "VmallocChunk"},
    {"MEMINFO_CMA_TOTAL", "CmaTotal"},
    {"MEMINFO_CMA_FREE", "CmaFree"},
    {"MEMINFO_GPU", "Gpu"},
    {"MEMINFO_ZRAM", "Zram"},
    {"MEMINFO_MISC", "Misc"},
    {"MEMINFO_ION_HEAP", "ION_heap"},
    {"MEMINFO_ION_HEAP_POOL", "ION_heap_pool"},
};
/// Every Linux has the rows before Cma's.
constexpr size_t kCommonMemoryRows = 31;

void add_once(std::vector<std::string>& list, std::string_view item) {
  if (std::ranges::find(list, item) == list.end()) list.emplace_back(item);
}

void add_ftrace_event(const Message& ftrace, const ProtoField& field, SystemSources& sources) {
  constexpr size_t kMaxTracepoints = 4096;
  const std::string event(trim(field.value));
  if (event.empty() || event.starts_with('/') || event.ends_with('/') ||
      std::ranges::count(event, '/') > 1) {
    throw ftrace.file().error(field.line, bad_value(field.name, event, "GROUP/EVENT or EVENT"));
  }
  const std::string glob = event.find('/') == std::string::npos ? "*/" + event : event;
  bool covered = false;
  for (const CoveredEvent& known : kCoveredEvents) {
    if (fnmatch(glob.c_str(), known.name, 0) == 0) sources.*known.source = covered = true;
  }
  if (!covered || event.find_first_of("*?[") != std::string::npos) {
    add_once(sources.tracepoints, event);
  }
  if (sources.tracepoints.size() > kMaxTracepoints) {
    throw ftrace.file().error(
        field.line, fmt::format("there are over {} events; join some as GROUP/*", kMaxTracepoints));
  }
}

/// The position in `names` of an enum's value, which is its name or its number from 1.
size_t enum_position(const Message& message, const ProtoField& field,
                     std::span<const std::string_view> names) {
  for (size_t i = 0; i < names.size(); ++i) {
    if (to_lower(field.value) == to_lower(names[i]) || to_number(field.value) == i + 1) return i;
  }
  throw message.file().error(field.line, bad_value(field.name, field.value, list_choices(names)));
}

void add_meminfo(const Message& stats, SystemSources& sources) {
  const auto period = stats.milliseconds("meminfo_period_ms");
  if (!period) return stats.ignore("meminfo_counters", "it needs meminfo_period_ms");
  sources.memory = shorter(sources.memory, period);

  std::array<std::string_view, std::size(kMemoryRows)> names;
  std::ranges::transform(kMemoryRows, names.begin(), &MemoryRow::counter);
  const auto counters = stats.values("meminfo_counters");
  for (const ProtoField* counter : counters) {
    add_once(sources.memory_rows, kMemoryRows[enum_position(stats, *counter, names)].row);
  }
  for (size_t i = 0; counters.empty() && i < kCommonMemoryRows; ++i) {
    add_once(sources.memory_rows, kMemoryRows[i].row);
  }
}

void add_cpu_load(const Message& stats, SystemSources& sources) {
  constexpr std::string_view kCounters[] = {"STAT_CPU_TIMES", "STAT_IRQ_COUNTS",
                                            "STAT_SOFTIRQ_COUNTS", "STAT_FORK_COUNT"};
  const auto period = stats.milliseconds("stat_period_ms");
  if (!period) return stats.ignore("stat_counters", "it needs stat_period_ms");
  const auto counters = stats.values("stat_counters");
  bool wanted = counters.empty();
  for (const ProtoField* counter : counters) {
    if (enum_position(stats, *counter, kCounters) == 0) {
      wanted = true;
    } else {
      stats.file().warn(counter->line, counter->value + " is ignored: only CPU times are polled");
    }
  }
  if (wanted) sources.cpu_load = shorter(sources.cpu_load, period);
}

/// Horizon's own probes are not public, so these take what any kernel shows of the same things.
void add_vendor_stats(const Message& stats, CaptureConfig& config) {
  SystemSources& sources = config.system;
  for (const char* name : {"bputrace_period_ms", "bpu_trace_period_ms"}) {
    config.drain_period = shorter(config.drain_period, stats.milliseconds(name));
  }
  sources.devfreq = shorter(sources.devfreq, stats.milliseconds("ddrinfo_period_ms"));
  if (const auto period = stats.milliseconds("ion_period_ms")) {
    sources.memory = shorter(sources.memory, period);
    for (const MemoryRow& known : kMemoryRows) {
      if (known.row.starts_with("Cma") || known.row.starts_with("ION")) {
        add_once(sources.memory_rows, known.row);
      }
    }
  }
  if (const auto period = stats.milliseconds("bpuinfo_period_ms")) {
    sources.file_period = sources.files.empty() ? *period : std::min(*period, sources.file_period);
    add_once(sources.files, "/sys/devices/system/bpu/bpu*/ratio");
  }
}

}  // namespace

void add_ftrace(const Message& ftrace, CaptureConfig& config) {
  SystemSources& sources = config.system;
  ftrace.accept({"compact_sched"});
  for (const ProtoField* event : ftrace.values("ftrace_events")) {
    add_ftrace_event(ftrace, *event, sources);
  }
  sources.kernel_buffer_bytes =
      std::max(sources.kernel_buffer_bytes, buffer_bytes(ftrace, "buffer_size_kb"));
  sources.kernel_drain_period =
      shorter(sources.kernel_drain_period, ftrace.milliseconds("drain_period_ms"));
}

void add_sys_stats(const Message& stats, CaptureConfig& config) {
  SystemSources& sources = config.system;
  add_meminfo(stats, sources);
  add_cpu_load(stats, sources);
  sources.devfreq = shorter(sources.devfreq, stats.milliseconds("devfreq_period_ms"));
  sources.cpu_frequency = shorter(sources.cpu_frequency, stats.milliseconds("cpufreq_period_ms"));
  sources.temperature = shorter(sources.temperature, stats.milliseconds("thermal_period_ms"));
  add_vendor_stats(stats, config);
}

void add_process_stats(const Message& stats, CaptureConfig& config) {
  // Weft always names the processes and threads that it shows.
  stats.accept({"scan_all_processes_on_start", "record_thread_names", "proc_stats_cache_ttl_ms"});
  config.system.process_memory =
      shorter(config.system.process_memory, stats.milliseconds("proc_stats_poll_ms"));
}

}  // namespace weft
