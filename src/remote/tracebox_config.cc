#include "remote/tracebox_config.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "config/dialects.h"
#include "config/perfetto/text_proto.h"

namespace weft::remote {
namespace {

/// The vendor does not say what its runtime does without a duration.
constexpr Duration kInProcessDuration = kSecond * 24 * 60 * 60;

constexpr const char* kRuntimeSource = R"(
write_into_file: true
file_write_period_ms: 1000
data_sources { config { name: "track_event" track_event_config { enabled_categories: "dnn" } } }
)";

constexpr const char* kSystemSources = R"(
data_sources { config { name: "linux.ftrace" ftrace_config {
  buffer_size_kb: 8192
  drain_period_ms: 100
  compact_sched { enabled: true }
  ftrace_events: "sched/sched_switch"
  ftrace_events: "sched/sched_waking"
  ftrace_events: "sched/sched_wakeup_new"
  ftrace_events: "sched/sched_process_exit"
  ftrace_events: "sched/sched_process_free"
  ftrace_events: "task/task_newtask"
  ftrace_events: "task/task_rename"
} } }
data_sources { config { name: "linux.sys_stats" sys_stats_config {
  meminfo_period_ms: 1000
  ddrinfo_period_ms: 1000
  ion_period_ms: 1000
} } }
data_sources { config { name: "linux.process_stats" process_stats_config {
  scan_all_processes_on_start: true
  proc_stats_poll_ms: 1000
} } }
)";

constexpr const char* kBpuSource = R"(
data_sources { config { name: "linux.sys_stats" sys_stats_config {
  bputrace_period_ms: 500
} } }
)";

bool mentions(const ProtoField& message, const std::function<bool(const ProtoField&)>& is_it) {
  return is_it(message) || std::ranges::any_of(message.fields, [&](const ProtoField& field) {
           return mentions(field, is_it);
         });
}

/// The rest stays as it was typed, with its line numbers, since only the board knows all its
/// fields.
std::string without_duration_and_output(const ConfigFile& file, const ProtoField& tree) {
  std::string text = file.text();
  for (const ProtoField& field : tree.fields) {
    if (field.name != "duration_ms" && field.name != "output_path") continue;
    for (size_t at = field.begin; at < field.end; ++at) text[at] = text[at] == '\n' ? '\n' : ' ';
  }
  return text + "\n";
}

std::optional<ConfigFile> read_given(const std::string& path, Backend& backend) {
  ConfigFile file = ConfigFile::read(path);
  const Dialect dialect = dialect_of(file);
  if (dialect == Dialect::kPerfetto) return file;
  if (dialect != Dialect::kUcp)
    throw UsageError(path + " is not for tracebox; use a Perfetto text config, or UCP's JSON");
  std::optional<ConfigFile> inner = ucp_trace_config(file);
  const Backend named = inner ? Backend::kInProcess : Backend::kSystem;
  if (backend != Backend::kDefault && backend != named)
    throw UsageError(path + " names another backend than --backend; keep one");
  backend = named;
  return inner;
}

}  // namespace

void configure_tracebox(Job& job, std::span<const std::string> paths,
                        std::optional<Duration> duration, std::optional<uint64_t> buffer_bytes) {
  std::optional<ConfigFile> file;
  for (const std::string& path : paths) {
    if (auto given = read_given(path, job.backend)) file = std::move(given);
  }
  std::string& text = job.tracebox_config;
  bool has_bpu_source = false;
  if (file) {
    if (buffer_bytes)
      throw UsageError("--buffer is for a generated config; set size_kb in " + file->path());
    const ProtoField tree = parse_text_proto(*file);
    text = without_duration_and_output(*file, tree);
    has_bpu_source =
        mentions(tree, [](const ProtoField& field) { return field.name == "bputrace_period_ms"; });
    const bool needs_daemons = mentions(tree, [](const ProtoField& field) {
      return field.name == "name" && field.value.starts_with("linux.");
    });
    if (job.backend == Backend::kDefault && !needs_daemons) job.backend = Backend::kInProcess;
    if (job.backend == Backend::kInProcess &&
        std::ranges::count(tree.fields, "write_into_file", &ProtoField::name) == 0)
      text += "write_into_file: true\n";
  } else {
    text = fmt::format("buffers {{ size_kb: {} fill_policy: RING_BUFFER }}{}{}",
                       buffer_bytes.value_or(64 * kMiB) / (4 * kKiB) * 4, kRuntimeSource,
                       job.backend == Backend::kInProcess ? "" : kSystemSources);
  }

  if (job.backend == Backend::kDefault) job.backend = Backend::kSystem;
  if (job.backend == Backend::kInProcess) {
    if (job.traces_bpu) throw UsageError("--bpu needs the system backend, and a config for that");
    if (job.command.empty()) throw UsageError("the in_process backend needs a command, after --");
    duration = duration.value_or(kInProcessDuration);
  }
  if (job.traces_bpu && !has_bpu_source) text += kBpuSource;
  if (duration)
    text += fmt::format("duration_ms: {}\n", std::max<Duration>(1, *duration / kMillisecond));
}

}  // namespace weft::remote
