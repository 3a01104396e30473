#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/units.h"

namespace weft {

/// What to record of the machine, besides the programs. The defaults are those of `--sources`.
struct SystemSources {
  /// The user named the sources, and so hears of each one that the machine lacks.
  bool chosen = false;

  // From the kernel.
  bool sched = true;      // switches and wake-ups
  bool irq = true;        // hard and soft interrupts
  bool lifetimes = true;  // of tasks: fork, exec, rename and exit
  bool power = true;      // CPU frequency and idle
  /// Others: "GROUP/EVENT" or "EVENT", with globs.
  std::vector<std::string> tracepoints;
  /// For each CPU.
  std::optional<uint64_t> kernel_buffer_bytes;
  std::optional<Duration> kernel_drain_period;

  // Of the command, or of the process that is attached to.
  /// Samples a second of running time; 0 for no stacks at all, and nothing for the default.
  std::optional<uint32_t> stack_rate_hz;
  /// Each call of one of these functions is a frame.
  std::vector<std::string> frame_functions;
  /// Each call of a function that matches one of these is a slice.
  std::vector<std::string> probe_globs;

  // Polled, each at its own period; nothing is off.
  std::optional<Duration> memory = kSecond;
  std::optional<Duration> process_memory = kSecond;
  std::optional<Duration> cpu_load = kSecond;       // with the cgroups' quotas
  std::optional<Duration> cpu_frequency = kSecond;  // with the kinds of core
  std::optional<Duration> temperature = kSecond;
  std::optional<Duration> devfreq = kSecond;
  /// Rows of /proc/meminfo, as it spells them; none for the usual few.
  std::vector<std::string> memory_rows;
  /// Globs of files that each hold a number.
  std::vector<std::string> files;
  Duration file_period = kSecond;

  static SystemSources none() {
    return {.chosen = true,
            .sched = false,
            .irq = false,
            .lifetimes = false,
            .power = false,
            .memory = {},
            .process_memory = {},
            .cpu_load = {},
            .cpu_frequency = {},
            .temperature = {},
            .devfreq = {}};
  }
};

}  // namespace weft
