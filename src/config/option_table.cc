#include "config/option_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "config/engine_rules.h"
#include "config/function_options.h"
#include "config/option_values.h"
#include "config/values.h"

namespace weft {
namespace {

using Draft = OptionEffects::Draft;
using Text = const std::string&;

Duration parse_period(std::string_view text) {
  const Duration period = parse_duration(text);
  if (period < kMillisecond) {
    throw UsageError(fmt::format("\"{}\" is too short; use 1ms or more", text));
  }
  return period;
}

void set_output(Draft& draft, Text text) {
  if (text.empty()) throw UsageError("the file's name is empty");
  draft.config.output = text;
  // What a file said about its own output does not hold for this one.
  draft.config.text_log = draft.config.perfetto_output = false;
  draft.config.make_output_folder = draft.config.system_backend = false;
}

void set_duration(Draft& draft, Text text) {
  const Duration duration = parse_duration(text);
  draft.config.duration = duration != 0 ? std::optional(duration) : std::nullopt;
}

void add_event_rules(Draft& draft, bool enable, Text patterns) {
  // A first --enable names all that is wanted, whatever a file said.
  if (!std::exchange(draft.has_event_rules, true) && enable) draft.config.event_rules.clear();
  draft.config.add_event_rules(enable, patterns);
}

void add_engine_rules(Draft& draft, Text list) {
  for (EngineRule& rule : parse_engine_rules(list)) {
    if (!std::exchange(draft.has_engine_rules, true) && rule.enable) {
      draft.config.engine_rules = {{false, "*"}};
    }
    draft.config.add_engine_rule(std::move(rule));
  }
}

void set_sources(Draft& draft, Text list) {
  SystemSources sources = parse_sources(list);
  sources.kernel_buffer_bytes = draft.config.system.kernel_buffer_bytes;
  sources.kernel_drain_period = draft.config.system.kernel_drain_period;
  sources.stack_rate_hz = draft.config.system.stack_rate_hz;
  sources.frame_functions = draft.config.system.frame_functions;
  sources.probe_globs = draft.config.system.probe_globs;
  draft.config.system = std::move(sources);
}

void set_deadline(Draft& draft, Text text) {
  const Duration deadline = parse_duration(text);
  draft.config.deadline = deadline != 0 ? std::optional(deadline) : std::nullopt;
}

void set_part_bytes(Draft& draft, Text text) {
  draft.config.part_bytes = parse_size(text);
  if (*draft.config.part_bytes < 64 * kKiB) {
    throw UsageError(fmt::format("\"{}\" is too small; use 64K or more", text));
  }
}

void set_keep(Draft& draft, Text text) {
  const auto count = to_number(text);
  if (!count || *count == 0 || *count > UINT32_MAX) {
    throw UsageError(fmt::format("\"{}\" is not a number of files; use 1 or more", text));
  }
  draft.config.keep = static_cast<uint32_t>(*count);
}

void add_switch(Draft& draft, Text text) {
  Switch added = parse_switch(text);
  // Written twice, a file would be restored to our own first value.
  std::erase_if(draft.config.switches, [&](const Switch& old) { return old.path == added.path; });
  draft.config.switches.push_back(std::move(added));
}

Triggers& triggers(Draft& draft, std::string_view option) {
  draft.snapshot_option = option;
  return draft.config.triggers;
}

struct Entry {
  CaptureOption option;
  void (*apply)(Draft& draft, Text text);
};

constexpr Entry kEntries[] = {
    {{"-o,--output", "FILE", "Where to write: .weft, or any format of convert (trace.weft)"},
     set_output},
    // Files are read before any option applies.
    {{"-c,--config", "FILE",
      "A config of Perfetto, UCP, XRT or qaic-trace-ctl; options win over it"},
     [](Draft&, Text) {}},
    {{"--mode", "stream|ring|fill",
      "When a buffer is full: drop (the default), overwrite, or stop"},
     [](Draft& draft, Text text) { draft.mode = parse_buffer_mode(text); }},
    {{"--buffer", "SIZE", "The most that each program's buffer grows to (32M)"},
     [](Draft& draft, Text text) { draft.config.buffer_bytes = parse_buffer_size(text); }},
    {{"--reserve", "", "Take all of it at the start, for a real-time program"},
     [](Draft& draft, Text) { draft.config.reserves_buffers = true; }},
    {{"--duration", "TIME", "Stop recording after this long; the command runs on"}, set_duration},
    {{"--enable", "GLOB,...", "Record these: CATEGORY, NAME or CATEGORY:NAME"},
     [](Draft& draft, Text text) { add_event_rules(draft, true, text); }},
    {{"--disable", "GLOB,...", "Leave these out; the last match counts"},
     [](Draft& draft, Text text) { add_event_rules(draft, false, text); }},
    {{"--engine-filter", "LIST", "Globs of engines, and tiles such as 0,0:3,1; -ITEM leaves out"},
     add_engine_rules},
    {{"--log-level", "[SOURCE=]LEVEL",
      "verbose, debug, info (default), warning, error, fatal or off"},
     [](Draft& draft, Text text) { draft.config.add_log_rules(text); }},
    {{"--clock", "auto|counter|system", "By default, the cycle counter if the kernel trusts it"},
     [](Draft& draft, Text text) { draft.config.clock = parse_host_clock(text); }},
    {{"--no-adapters", "", "Load no adapters, which trace libraries such as OpenCL"},
     [](Draft& draft, Text) { draft.config.adapters = false; }},
    {{"--stacks", "HZ|off", "How often to sample call stacks, a second of running time"},
     [](Draft& draft, Text text) { draft.config.system.stack_rate_hz = parse_stack_rate(text); }},
    {{"--per", "FUNCTION", "Each call of it is a frame; may be repeated"},
     [](Draft& draft, Text text) {
       draft.config.system.frame_functions.push_back(parse_function(text));
     }},
    {{"--probe", "GLOB,...", "Each call of these functions is a slice"},
     [](Draft& draft, Text text) { add_function_globs(text, draft.config.system.probe_globs); }},
    {{"--deadline", "TIME", "For the streams that have none, such as 33ms"}, set_deadline},

    {{"--device", "[NAME=]PATH[:OFFSET[:SIZE]]", "Record a firmware's region too; may be repeated"},
     [](Draft& draft, Text text) {
       draft.config.devices.addresses.push_back(DeviceAddress::parse(text));
     }},
    {{"--sources", "LIST",
      "Of the machine: default, none, sched, irq, lifetimes, power, memory, process-memory, "
      "cpu-load, cpu-frequency, temperature, devfreq, GROUP/EVENT, /PATH; -ITEM leaves out"},
     set_sources},
    {{"--poll-period", "TIME", "How often to read memory, load, temperatures and files (1s)"},
     [](Draft& draft, Text text) { draft.poll_period = parse_period(text); }},
    {{"--kernel-buffer", "SIZE", "The kernel's buffer for each CPU"},
     [](Draft& draft, Text text) {
       draft.config.system.kernel_buffer_bytes = parse_buffer_size(text);
     }},
    {{"--set", "PATH=VALUE", "Write a switch, as in sysfs, and restore it afterwards"}, add_switch},
    {{"--restore", "PATH=VALUE", "The value afterwards, for a --set file that cannot be read"},
     [](Draft& draft, Text text) { draft.restores.push_back(parse_switch(text)); }},

    {{"--start-on", "WHEN", "TIME, frame:N, event:N, event:PATTERN[:N], or call (of weft_start)"},
     [](Draft& draft, Text text) { draft.config.start_on = parse_start_condition(text); }},
    {{"--stop-on", "WHEN", "TIME, frame:N, event:N or event:PATTERN[:N]"},
     [](Draft& draft, Text text) { draft.config.stop_on = parse_stop_condition(text); }},
    {{"--flush-period", "TIME", "The longest that an event waits for the file (1s)"},
     [](Draft& draft, Text text) { draft.config.flush_period = parse_period(text); }},
    {{"--max-size", "SIZE", "Go on in a new file at this size"}, set_part_bytes},
    {{"--keep", "N", "Keep only the newest N parts or snapshots"}, set_keep},
    {{"--trigger", "EVENT,...", "Keep a snapshot on: deadline, crash, signal or file:PATH"},
     [](Draft& draft, Text text) { add_triggers(text, triggers(draft, "--trigger")); }},
    {{"--before", "TIME", "What a snapshot holds before its trigger (2s)"},
     [](Draft& draft, Text text) { triggers(draft, "--before").before = parse_duration(text); }},
    {{"--after", "TIME", "What it holds after its trigger (500ms)"},
     [](Draft& draft, Text text) { triggers(draft, "--after").after = parse_duration(text); }},
};

BufferMode settle_mode(const Draft& draft) {
  const bool snapshots = !draft.snapshot_option.empty();
  if (snapshots && draft.config.part_bytes) {
    throw UsageError(fmt::format(
        "{} keeps snapshots of a ring, and --max-size splits a stream; use one of them, and "
        "--keep to bound the disk",
        draft.snapshot_option));
  }
  if (snapshots && draft.mode.value_or(BufferMode::kRing) != BufferMode::kRing) {
    throw UsageError(fmt::format("{} keeps snapshots of a ring; use --mode ring, or no --mode",
                                 draft.snapshot_option));
  }
  if (draft.config.part_bytes && draft.mode.value_or(BufferMode::kStream) != BufferMode::kStream) {
    throw UsageError("--max-size splits a file as it grows; use --mode stream, or no --mode");
  }
  if (snapshots) return BufferMode::kRing;
  return draft.config.part_bytes ? BufferMode::kStream : draft.mode.value_or(draft.config.mode);
}

void set_poll_period(SystemSources& sources, Duration period) {
  for (auto* polled : {&sources.memory, &sources.process_memory, &sources.cpu_load,
                       &sources.cpu_frequency, &sources.temperature, &sources.devfreq}) {
    if (*polled) *polled = period;
  }
  sources.file_period = period;
}

}  // namespace

std::span<const CaptureOption> capture_options() {
  static constexpr auto kOptions = [] {
    std::array<CaptureOption, std::size(kEntries)> options;
    std::ranges::transform(kEntries, options.begin(), &Entry::option);
    return options;
  }();
  return kOptions;
}

std::string_view long_name(const CaptureOption& option) {
  return option.names.substr(option.names.find("--"));
}

void OptionEffects::apply(const OptionUse& use) {
  for (const Entry& entry : kEntries) {
    if (entry.option.names == use.option->names) entry.apply(draft_, use.value);
  }
}

CaptureConfig OptionEffects::finish() && {
  CaptureConfig& config = draft_.config;
  config.mode = settle_mode(draft_);
  if (const auto &start = config.start_on, &stop = config.stop_on;
      start && stop && start->kind == stop->kind && start->pattern == stop->pattern &&
      stop->number < start->number) {
    throw UsageError("--stop-on comes before --start-on; both count from the launch");
  }
  if (config.devices.sink && config.devices.addresses.empty())
    throw UsageError("a config of qaic-trace-ctl is for a device; name one with --device");
  if (draft_.poll_period) set_poll_period(config.system, *draft_.poll_period);
  for (const Switch& restore : draft_.restores) {
    const auto found = std::ranges::find(config.switches, restore.path, &Switch::path);
    if (found == config.switches.end()) {
      throw UsageError(fmt::format("--restore: no --set names {}", restore.path));
    }
    found->value_afterwards = restore.value;
  }
  return std::move(config);
}

}  // namespace weft
