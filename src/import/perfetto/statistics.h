#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "import/perfetto/context.h"
#include "import/perfetto/threads.h"

namespace weft::pftrace {

/// Where a machine's CPUs and counters go among those of the others.
struct MachinePlace {
  uint32_t first_cpu = 0;
  std::string prefix;  // of its counters' names
};

/// One machine's counters, named as in Weft's own recordings. Takes samples in order of time.
class Statistics {
 public:
  Statistics(Context& context, Threads& threads, MachinePlace place)
      : context_(context), threads_(threads), place_(std::move(place)) {}

  void read_system(Timestamp ts, std::string_view message);
  void read_processes(Timestamp ts, std::string_view message);
  /// Takes a CpuInfo.
  void read_cores(Timestamp ts, std::string_view message);
  void add_frequency(Timestamp ts, uint32_t cpu, int64_t khz);
  void add_idle_state(Timestamp ts, uint32_t cpu, int64_t state);
  void add_temperature(Timestamp ts, std::string_view zone, double celsius);

  /// One more than the highest number of a CPU with a counter.
  uint32_t cpu_count() const { return cpus_.empty() ? 0 : cpus_.rbegin()->first + 1; }
  /// Whether system statistics held fields that Perfetto does not define.
  bool has_vendor_fields() const { return has_vendor_fields_; }

 private:
  struct CpuTimes {
    Timestamp ts;
    double busy = 0;
    double stolen = 0;
    double total = 0;
  };

  struct Cpu {
    TrackId frequency;
    TrackId idle_state;
    TrackId load;
    TrackId steal;
    TrackId capacity;
    TrackId top_frequency;
    CpuTimes times;
  };

  struct CpuCounter {
    TrackId Cpu::* track;
    std::string_view category;
    std::string_view name;
    std::string_view unit;
  };

  bool read_system_field(Timestamp ts, const WireField& field);
  void read_cpu_times(Timestamp ts, std::string_view message);
  void add(Timestamp ts, uint32_t cpu, const CpuCounter& counter, Number value);
  void add(Timestamp ts, std::string_view category, std::string_view name, std::string_view unit,
           Number value);
  TrackId track(ProcessId process, std::string_view category, std::string_view name,
                std::string_view unit);

  Context& context_;
  Threads& threads_;
  MachinePlace place_;
  std::map<uint32_t, Cpu> cpus_;
  bool has_vendor_fields_ = false;
};

}  // namespace weft::pftrace
