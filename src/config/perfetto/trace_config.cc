// Perfetto's TraceConfig: its buffers, its output, and which data sources it names.
#include <fmt/core.h>

#include <algorithm>

#include "config/dialects.h"
#include "config/perfetto/data_sources.h"
#include "config/values.h"

namespace weft {
namespace {

constexpr size_t kMaxBuffers = 128;

struct Buffer {
  std::string name;
  std::optional<uint64_t> bytes;
  BufferMode mode = BufferMode::kRing;
};

Buffer read_buffer(const Message& message) {
  Buffer buffer{.bytes = buffer_bytes(message, "size_kb")};
  if (const ProtoField* name = message.value("name")) buffer.name = name->value;
  if (const ProtoField* policy = message.value("fill_policy")) {
    const std::string word = to_lower(policy->value);
    if (word == "discard" || word == "2") {
      buffer.mode = BufferMode::kFill;
    } else if (word != "ring_buffer" && word != "1" && word != "unspecified" && word != "0") {
      throw message.file().error(policy->line,
                                 bad_value("fill_policy", policy->value, "RING_BUFFER or DISCARD"));
    }
  }
  return buffer;
}

std::vector<Buffer> read_buffers(const Message& root) {
  std::vector<Buffer> buffers;
  for (const Message& message : root.messages("buffers")) {
    if (buffers.size() == kMaxBuffers) {
      throw root.file().error(message.line_of(""),
                              fmt::format("there are over {} buffers", kMaxBuffers));
    }
    buffers.push_back(read_buffer(message));
  }
  if (buffers.empty()) buffers.emplace_back();
  return buffers;
}

const Buffer& target_of(const Message& source, const std::vector<Buffer>& buffers) {
  const size_t index = source.number("target_buffer", buffers.size() - 1);
  const ProtoField* name = source.value("target_buffer_name");
  if (name == nullptr) return buffers[index];
  const auto named = std::ranges::find(buffers, name->value, &Buffer::name);
  if (named == buffers.end()) {
    throw source.file().error(name->line,
                              bad_value(name->name, name->value, "the name of one of the buffers"));
  }
  return *named;
}

/// False for a source that Weft does not have.
bool add_system_source(std::string_view name, const Message& source, CaptureConfig& config) {
  struct Known {
    std::string_view name;
    std::string_view settings;
    void (*add)(const Message&, CaptureConfig&);
  };
  for (const Known& known : {Known{"linux.ftrace", "ftrace_config", add_ftrace},
                             {"linux.sys_stats", "sys_stats_config", add_sys_stats},
                             {"linux.process_stats", "process_stats_config", add_process_stats}}) {
    if (name != known.name) continue;
    if (const auto settings = source.message(known.settings)) known.add(*settings, config);
    return true;
  }
  return false;
}

void apply_data_sources(const Message& root, CaptureConfig& config) {
  const std::vector<Buffer> buffers = read_buffers(root);
  const Buffer* programs_buffer = &buffers.front();
  std::vector<Message> track_events;
  config.system = SystemSources::none();
  for (const Message& entry : root.messages("data_sources")) {
    const auto source = entry.message("config");
    const ProtoField* name = source ? source->value("name") : nullptr;
    if (name == nullptr) {
      throw root.file().error(entry.line_of("config"),
                              R"(a data source needs config { name: "..." })");
    }
    const Buffer& target = target_of(*source, buffers);
    const std::string kind = to_lower(trim(name->value));
    if (kind == "track_event") {
      if (track_events.empty()) programs_buffer = &target;
      track_events.push_back(*source);
    } else if (!add_system_source(kind, *source, config)) {
      entry.accept({"config"});
      root.file().warn(name->line,
                       fmt::format("the data source {} is ignored; Weft has track_event, "
                                   "linux.ftrace, linux.sys_stats and linux.process_stats",
                                   excerpt(name->value)));
    }
  }
  add_category_rules(track_events, config);
  config.mode = programs_buffer->mode;
  config.buffer_bytes = programs_buffer->bytes.value_or(config.buffer_bytes);
}

void apply_streaming(const Message& root, CaptureConfig& config) {
  const auto flush_period = root.milliseconds("flush_period_ms");
  if (!root.flag("write_into_file")) {
    for (const char* name : {"file_write_period_ms", "max_file_size_bytes"}) {
      root.ignore(name, "it needs write_into_file: true");
    }
    config.flush_period = flush_period.value_or(config.flush_period);
    return;
  }
  config.mode = BufferMode::kStream;
  const auto write_period = root.milliseconds("file_write_period_ms");
  config.flush_period = *shorter(write_period.value_or(config.flush_period), flush_period);
  if (const uint64_t cap = root.number("max_file_size_bytes", UINT64_MAX)) config.size_cap = cap;
}

}  // namespace

std::optional<uint64_t> buffer_bytes(const Message& message, std::string_view name) {
  const uint64_t bytes = message.number(name, kMaxBufferBytes / kKiB) * kKiB;
  if (bytes == 0) return std::nullopt;
  if (bytes < kMinBufferBytes) {
    message.file().warn(message.line_of(name),
                        fmt::format("{} is raised to {}", name, kMinBufferBytes / kKiB));
  }
  return std::max(bytes, kMinBufferBytes);
}

void apply_perfetto_config(ConfigFile& file, CaptureConfig& config) {
  ProtoField tree = parse_text_proto(file);
  const Message root(file, tree);
  apply_data_sources(root, config);
  apply_streaming(root, config);
  if (const auto duration = root.milliseconds("duration_ms")) config.duration = duration;
  if (const ProtoField* path = root.value("output_path"); path != nullptr && !path->value.empty()) {
    config.output = path->value;
    config.perfetto_output = true;
  }
  // Any "key: value" lines parse, so this is what tells a wrong file from a config.
  if (std::ranges::none_of(tree.fields, &ProtoField::used)) {
    throw file.error(tree.fields.empty() ? 1 : tree.fields.front().line,
                     "this is no config that Weft knows; use a Perfetto text config, UCP's JSON, "
                     "or an xrt.ini with its [Debug] line");
  }
  // These tune the traffic between Perfetto's daemons, and how it copes with lost packets.
  root.accept({"flush_timeout_ms", "data_source_stop_timeout_ms", "incremental_state_config"});
  root.warn_of_unused();
}

}  // namespace weft
