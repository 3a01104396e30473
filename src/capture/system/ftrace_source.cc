#include "capture/system/ftrace_source.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "capture/system/ftrace_cpu.h"
#include "capture/system/ftrace_decoder.h"
#include "capture/system/merge.h"
#include "capture/system/proc.h"

namespace weft {
namespace {

/// Threads that were there before are looked up when a drain meets them, so it must not be late.
constexpr Duration kLongestDrainPeriod = 100 * kMillisecond;

struct Preset {
  bool SystemSources::* wanted;
  std::string_view option;
  bool needs_tids;
  std::vector<std::string> tracepoints;
};

// sched_stat_runtime would double the cost of a switch, and so must be asked for by name.
std::vector<Preset> presets() {
  return {{&SystemSources::sched,
           "sched",
           true,
           {"sched/sched_switch", "sched/sched_waking", "sched/sched_wakeup_new"}},
          {&SystemSources::lifetimes,
           "lifetimes",
           true,
           {"task/task_newtask", "task/task_rename", "sched/sched_process_exec",
            "sched/sched_process_exit"}},
          {&SystemSources::irq,
           "irq",
           false,
           {"irq/irq_handler_e*", "irq/softirq_e*", "irq_vectors/local_timer_e*",
            "irq_vectors/reschedule_e*", "irq_vectors/call_function_*"}},
          {&SystemSources::power, "power", false, {"power/cpu_frequency", "power/cpu_idle"}}};
}

void enable_tracepoints(const FtraceInstance& instance, const SystemContext& context) {
  for (const Preset& preset : presets()) {
    if (!(context.wanted.*preset.wanted) || (preset.needs_tids && !in_first_pid_namespace())) {
      continue;
    }
    bool any = false;
    for (const std::string& pattern : preset.tracepoints) any |= instance.enable(pattern);
    if (!any && context.wanted.chosen) {
      context.tell(fmt::format("this kernel has no tracepoints for {}", preset.option));
    }
  }
  for (const std::string& name : context.wanted.tracepoints) {
    if (instance.enable(name.find('/') == std::string::npos ? "*/" + name : name)) continue;
    context.tell(
        fmt::format("this kernel has no tracepoint {}, so it is left out; tracefs lists them in "
                    "available_events",
                    name));
  }
}

/// For each CPU.
uint64_t buffer_bytes(const SystemSources& wanted) {
  const auto cpus = static_cast<uint64_t>(std::max<int64_t>(sysconf(_SC_NPROCESSORS_ONLN), 1));
  return wanted.kernel_buffer_bytes.value_or(std::clamp(32 * kMiB / cpus, kMiB, 4 * kMiB));
}

format::SystemScope scope_of(const std::vector<std::string>& tracepoints) {
  const bool has_switches = std::ranges::count(tracepoints, "sched/sched_switch") != 0;
  return has_switches && in_first_pid_namespace() ? format::SystemScope::kAllThreads
                                                  : format::SystemScope::kNoThreads;
}

class FtraceSource : public SystemSource {
 public:
  FtraceSource(FtraceInstance instance, std::vector<FtraceCpu> cpus, const SystemContext& context,
               Timestamp start)
      : instance_(std::move(instance)),
        cpus_(std::move(cpus)),
        tracepoints_(instance_.enabled()),
        writer_(context, scope_of(tracepoints_), start),
        decoder_(writer_, in_first_pid_namespace()),
        buffer_bytes_(buffer_bytes(context.wanted)),
        longest_period_(context.wanted.kernel_drain_period.value_or(kLongestDrainPeriod)),
        drained_at_(start) {
    for (const std::string& name : tracepoints_) {
      if (decoder_.learn(name, instance_.read("events/" + name + "/format"))) continue;
      context.tell(fmt::format("cannot read the format of tracepoint {}, so it is left out", name));
    }
  }

  Timestamp poll(Timestamp time) override {
    if (time >= drained_at_ + period_) drain();
    return drained_at_ + period_;
  }

  void flush() override {
    drain();
    writer_.flush();
  }

  // Its threads may be gone by the time that their events are read.
  void watch_process(pid_t pid) override {
    if (!in_first_pid_namespace()) return;
    for (const uint32_t tid : threads_of(static_cast<uint32_t>(pid))) writer_.threads()[tid];
  }

 private:
  void drain() {
    const Timestamp until = now();
    merge_by_time(
        cpus_, until, [this](FtraceCpu& cpu) { return peek(cpu); },
        [this](FtraceCpu& cpu) {
          decoder_.decode(cpu.number(), cpu.time(), cpu.event());
          cpu.next();
        });
    writer_.reach(until);
    adapt_period(until - std::exchange(drained_at_, until));
  }

  std::optional<Timestamp> peek(FtraceCpu& cpu) {
    if (!cpu.has_event()) return std::nullopt;
    if (const auto events = cpu.take_overrun()) {
      writer_.add_overrun(cpu.number(), cpu.time(), *events);
      decoder_.forget(cpu.number());
    }
    return cpu.time();
  }

  /// Aims to find the busiest buffer an eighth full, and is slow to trust a lull.
  void adapt_period(Duration elapsed) {
    uint64_t most = 1;
    for (FtraceCpu& cpu : cpus_) most = std::max(most, cpu.take_bytes_read());
    const double fill = static_cast<double>(most) / static_cast<double>(buffer_bytes_);
    const Duration limit = std::min(2 * period_ + 10 * kMillisecond, longest_period_);
    period_ = static_cast<Duration>(
        std::min(static_cast<double>(elapsed) / (8 * fill), static_cast<double>(limit)));
  }

  FtraceInstance instance_;
  std::vector<FtraceCpu> cpus_;
  std::vector<std::string> tracepoints_;
  KernelWriter writer_;
  FtraceDecoder decoder_;
  uint64_t buffer_bytes_;
  Duration longest_period_;
  Duration period_ = 0;
  Timestamp drained_at_;
};

}  // namespace

std::unique_ptr<SystemSource> start_ftrace(const SystemContext& context) {
  FtraceInstance instance = FtraceInstance::create(context.instance);
  instance.write("trace_clock", "boot");
  // Only when it overwrites does the kernel mark the place of a loss.
  instance.write("options/overwrite", "1");
  instance.write("buffer_size_kb",
                 std::to_string(std::max<uint64_t>(buffer_bytes(context.wanted) / kKiB, 1)));
  std::vector<FtraceCpu> cpus = FtraceCpu::open_all(instance);
  enable_tracepoints(instance, context);
  const Timestamp start = now();
  instance.write("tracing_on", "1");
  return std::make_unique<FtraceSource>(std::move(instance), std::move(cpus), context, start);
}

void drain_ftrace(FtraceInstance instance, const SystemContext& context) {
  instance.write("tracing_on", "0");
  std::vector<FtraceCpu> cpus = FtraceCpu::open_all(instance);
  Timestamp start = now();
  for (FtraceCpu& cpu : cpus) {
    if (cpu.has_event()) start = std::min(start, cpu.time());
  }
  FtraceSource(std::move(instance), std::move(cpus), context, start).flush();
}

}  // namespace weft
