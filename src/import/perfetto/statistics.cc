#include "import/perfetto/statistics.h"

#include <algorithm>
#include <array>
#include <utility>

#include "import/perfetto/ftrace_queue.h"
#include "import/perfetto/proto.h"
#include "trace/machine_facts.h"

namespace weft::pftrace {
namespace {

namespace sys_stats = proto::sys_stats;

/// By Perfetto's key, as /proc/meminfo spells them.
constexpr auto kMeminfoNames = std::to_array<std::string_view>({"",
                                                                "MemTotal",
                                                                "MemFree",
                                                                "MemAvailable",
                                                                "Buffers",
                                                                "Cached",
                                                                "SwapCached",
                                                                "Active",
                                                                "Inactive",
                                                                "Active(anon)",
                                                                "Inactive(anon)",
                                                                "Active(file)",
                                                                "Inactive(file)",
                                                                "Unevictable",
                                                                "Mlocked",
                                                                "SwapTotal",
                                                                "SwapFree",
                                                                "Dirty",
                                                                "Writeback",
                                                                "AnonPages",
                                                                "Mapped",
                                                                "Shmem",
                                                                "Slab",
                                                                "SReclaimable",
                                                                "SUnreclaim",
                                                                "KernelStack",
                                                                "PageTables",
                                                                "CommitLimit",
                                                                "Committed_AS",
                                                                "VmallocTotal",
                                                                "VmallocUsed",
                                                                "VmallocChunk",
                                                                "CmaTotal",
                                                                "CmaFree",
                                                                "Gpu",
                                                                "Zram",
                                                                "Misc",
                                                                "ION_heap",
                                                                "ION_heap_pool"});
/// By the number of the field, as /proc/PID/status spells them.
constexpr auto kStatusNames = std::to_array<std::string_view>(
    {"", "", "VmSize", "VmRSS", "RssAnon", "RssFile", "RssShmem", "VmSwap", "VmLck", "VmHWM"});

/// The rest of what Perfetto defines: vmstat, each interrupt, the end of the poll, and so on.
constexpr std::array kUnreadFields = {sized(2),  sized(6),  sized(8),  varint(9),  sized(12),
                                      sized(13), sized(14), sized(16), varint(17), sized(18)};

Number bytes_of(uint64_t kib) {
  if (kib <= INT64_MAX / kKiB) return static_cast<int64_t>(kib * kKiB);
  return static_cast<double>(kib) * kKiB;
}

}  // namespace

TrackId Statistics::track(ProcessId process, std::string_view category, std::string_view name,
                          std::string_view unit) {
  const TrackId id =
      context_.builder.counter_track(process, context_.text(category), context_.text(name));
  context_.builder.at<&Track::unit>(id) = context_.name(unit);
  return id;
}

void Statistics::add(Timestamp ts, std::string_view category, std::string_view name,
                     std::string_view unit, Number value) {
  context_.builder.add<Counter>(
      {ts, track({}, category, place_.prefix + std::string(name), unit), value});
}

void Statistics::add(Timestamp ts, uint32_t cpu, const CpuCounter& counter, Number value) {
  if (cpu >= kMostCpus)
    return context_.note("event_beyond_limit", "a CPU's number of 1,024 or more");
  TrackId& id = cpus_[cpu].*counter.track;
  if (!id) {
    const uint32_t number = place_.first_cpu + cpu;
    id = track({}, counter.category,
               "cpu " + std::to_string(number) + " " + std::string(counter.name), counter.unit);
    context_.builder.at<&Track::cpu>(id) = CpuId(number);
  }
  context_.builder.add<Counter>({ts, id, value});
}

void Statistics::add_frequency(Timestamp ts, uint32_t cpu, int64_t khz) {
  add(ts, cpu, {&Cpu::frequency, "cpufreq", "frequency", "kHz"}, khz);
}

void Statistics::add_idle_state(Timestamp ts, uint32_t cpu, int64_t state) {
  add(ts, cpu, {&Cpu::idle_state, "cpuidle", "idle state", ""}, state);
}

void Statistics::add_temperature(Timestamp ts, std::string_view zone, double celsius) {
  add(ts, "temperature", std::string(zone) + " temperature", "C", celsius);
}

void Statistics::read_system(Timestamp ts, std::string_view message) {
  uint32_t cpu = 0;
  for (const WireField field : Fields(message)) {
    bool is_known = false;
    try {
      for_each_number(field, sys_stats::kCpuKhz, [&](uint64_t khz) {
        if (khz != 0) add_frequency(ts, cpu, static_cast<uint32_t>(khz));
        ++cpu;
      });
      is_known =
          number_of(field.tag) == number_of(sys_stats::kCpuKhz) || read_system_field(ts, field);
    } catch (const BadPacket&) {
      // A vendor has given the number to something else.
      is_known = false;
    }
    if (is_known) continue;
    has_vendor_fields_ = true;
    context_.builder.count("vendor_field_not_read");
  }
}

bool Statistics::read_system_field(Timestamp ts, const WireField& field) {
  // The entries of the lists have a key or name, and then a value.
  const auto number = [&](uint32_t at) { return find_field(field.bytes(), varint(at)); };
  const auto text = [&](uint32_t at) { return find_field(field.bytes(), sized(at)).bytes(); };
  switch (field.tag) {
    case sys_stats::kMeminfo:
      if (const uint64_t key = number(1).value; key != 0 && key < kMeminfoNames.size()) {
        add(ts, "memory", kMeminfoNames[key], "bytes", bytes_of(number(2).value));
      } else {
        context_.builder.count("statistic_not_read");
      }
      return true;
    case sys_stats::kCpuTimes: read_cpu_times(ts, field.bytes()); return true;
    case sys_stats::kForks: add(ts, "system", "forks", "count", field.int64()); return true;
    case sys_stats::kInterrupts:
      add(ts, "system", "interrupts", "count", field.int64());
      return true;
    case sys_stats::kSoftInterrupts:
      add(ts, "system", "soft interrupts", "count", field.int64());
      return true;
    case sys_stats::kDevfreq:
      if (text(1).empty() || number(2).tag == 0) return false;
      add(ts, "devfreq", std::string(text(1)) + " frequency", "Hz", number(2).int64());
      return true;
    case sys_stats::kThermalZone:
      if (text(1).empty() || number(2).tag == 0) return false;
      add_temperature(ts, text(3).empty() ? text(1) : text(3),
                      static_cast<double>(number(2).int64()));
      return true;
    default:
      if (std::ranges::find(kUnreadFields, field.tag) == kUnreadFields.end()) return false;
      if (field.tag != varint(9)) context_.builder.count("statistic_not_read");
      return true;
  }
}

void Statistics::read_cpu_times(Timestamp ts, std::string_view message) {
  enum : uint8_t { kCpu = 1, kUser, kNice, kSystem, kIdle, kIoWait, kIrq, kSoftirq, kSteal };
  const uint32_t cpu = find_field(message, varint(kCpu)).uint32();
  if (cpu >= kMostCpus)
    return context_.note("event_beyond_limit", "a CPU's number of 1,024 or more");
  const auto ns = [&](uint32_t at) {
    return static_cast<double>(find_field(message, varint(at)).value);
  };
  CpuTimes now{ts, ns(kUser) + ns(kNice) + ns(kSystem) + ns(kIrq) + ns(kSoftirq), ns(kSteal)};
  now.total = now.busy + now.stolen + ns(kIdle) + ns(kIoWait);
  const CpuTimes before = std::exchange(cpus_[cpu].times, now);
  if (before.total == 0 || now.total <= before.total || now.busy < before.busy) return;

  // A counter's value holds from its time on.
  const double percent = 100 / (now.total - before.total);
  add(before.ts, cpu, {&Cpu::load, "load", "load", "%"}, (now.busy - before.busy) * percent);
  if (now.stolen != 0) {
    add(before.ts, cpu, {&Cpu::steal, "load", "steal", "%"},
        (now.stolen - before.stolen) * percent);
  }
}

void Statistics::read_cores(Timestamp ts, std::string_view message) {
  using namespace machine_facts;
  uint32_t cpu = 0;
  for (const WireField entry : Fields(message)) {
    if (entry.tag != proto::cpu_info::kCpu) continue;
    const int64_t capacity = find_field(entry.bytes(), proto::cpu_info::kCapacity).uint32();
    int64_t top_khz = 0;
    for_each_number(entry.bytes(), proto::cpu_info::kFrequency, [&](uint64_t khz) {
      top_khz = std::max<int64_t>(top_khz, static_cast<uint32_t>(khz));
    });
    if (capacity != 0) add(ts, cpu, {&Cpu::capacity, kCoreCategory, kCapacity, ""}, capacity);
    if (top_khz != 0) {
      add(ts, cpu, {&Cpu::top_frequency, kCoreCategory, kTopFrequency, "kHz"}, top_khz);
    }
    ++cpu;
  }
}

void Statistics::read_processes(Timestamp ts, std::string_view message) {
  for (const WireField entry : Fields(message)) {
    if (entry.tag != proto::process_stats::kProcess) continue;
    const ProcessId process = threads_.process_at(ts, find_field(entry.bytes(), varint(1)).int32());
    if (!process) continue;
    for (const WireField field : Fields(entry.bytes())) {
      const uint32_t at = number_of(field.tag);
      if (field.tag != varint(at) || at >= kStatusNames.size()) {
        context_.builder.count("statistic_not_read");
      } else if (!kStatusNames[at].empty()) {
        context_.builder.add<Counter>(
            {ts, track(process, "memory", kStatusNames[at], "bytes"), bytes_of(field.value)});
      }
    }
  }
}

}  // namespace weft::pftrace
