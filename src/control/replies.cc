#include "control/replies.h"

#include <fmt/format.h>
#include <google/protobuf/util/json_util.h>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

namespace weft::control {
namespace {

constexpr int kFilesShown = 4;

template <typename... Values>
void say(fmt::format_string<Values...> format, Values&&... values) {
  fmt::print("{}\n", printable(fmt::format(format, std::forward<Values>(values)...)));
}

/// On one line. Returns whether that is what was asked for.
bool print_as_json(const google::protobuf::Message& message, const ClientRequest& request) {
  if (!request.json) return false;
  google::protobuf::util::JsonPrintOptions options;
  options.always_print_primitive_fields = options.preserve_proto_field_names = true;
  std::string text;
  if (!google::protobuf::util::MessageToJsonString(message, &text, options).ok())
    throw Error("the server's reply is not valid");
  fmt::print("{}\n", text);
  return true;
}

std::string_view text_of(v1::DeviceStatus::State state) {
  switch (state) {
    case v1::DeviceStatus::CONFIGURED: return "configured";
    case v1::DeviceStatus::RUNNING: return "running";
    case v1::DeviceStatus::AWAITING_READ: return "stopped; read is needed to collect the trace";
    case v1::DeviceStatus::STOPPED: return "stopped";
    default: return "not configured";
  }
}

void print_core(const v1::ListReply::Core& core) {
  using Event = v1::ListReply::Event;
  say("  core {} ({})", core.name(), core.subsystem());
  for (const auto& [state, heading] : {std::pair(Event::ON_BY_DEFAULT, "events, on by default"),
                                       std::pair(Event::OFF_BY_DEFAULT, "events, off by default"),
                                       std::pair(Event::ALWAYS, "events, always on")}) {
    std::vector<std::string> names;
    for (const Event& event : core.events()) {
      if (event.state() == state) names.push_back(event.category() + ":" + event.name());
    }
    if (!names.empty()) say("    {}: {}", heading, fmt::join(names, ", "));
  }
  if (!core.log_sources().empty()) say("    logs: {}", fmt::join(core.log_sources(), ", "));
}

}  // namespace

void print(const v1::SessionReply& outcome, const ClientRequest& request) {
  if (print_as_json(outcome, request)) return;
  using Kind = ClientRequest::Kind;
  for (const v1::SessionReply::Device& device : outcome.devices()) {
    if (request.kind == Kind::kConfigure || request.verbose) {
      say("QID {}: {}, with the sink {}", device.qid(), text_of(device.state()), device.sink());
    } else if (request.kind != Kind::kRead) {
      say("QID {}: {}", device.qid(), text_of(device.state()));
    }
    if (request.kind == Kind::kRead && device.paths().empty())
      say("QID {}: nothing is left on the device; its trace has been written", device.qid());
    for (const std::string& path : device.paths()) say("QID {}: wrote {}", device.qid(), path);
    std::fflush(stdout);
    for (const std::string& warning : device.warnings())
      warn(fmt::format("QID {}: {}", device.qid(), warning));
  }
}

void print(const v1::StatusReply& reply, const ClientRequest& request) {
  if (print_as_json(reply, request)) return;
  for (const v1::DeviceStatus& device : reply.devices()) {
    say("QID {}: {}{}: {}", device.qid(), device.name().empty() ? "" : device.name() + " at ",
        device.address(), text_of(device.state()));
    for (const std::string& problem : device.problems()) say("  {}", problem);
    if (!device.sink().empty()) say("  sink: {}", device.sink());
    const int hidden = request.verbose ? 0 : std::max(0, device.files_size() - kFilesShown);
    if (hidden != 0)
      say("  {}, which -v shows", format_count(static_cast<uint64_t>(hidden), "older file"));
    for (int index = hidden; index < device.files_size(); ++index)
      say("  {} ({})", device.files(index).name(), format_size(device.files(index).bytes()));
  }
}

void print(const v1::ListReply& reply, const ClientRequest& request) {
  if (print_as_json(reply, request)) return;
  for (const v1::ListReply::Device& device : reply.devices()) {
    say("QID {}: {}{}, with a timer of {} bits at {} Hz, and {} for tracing", device.qid(),
        device.name(), device.firmware().empty() ? "" : ", firmware " + device.firmware(),
        device.timer_bits(), format_count(device.ticks_per_second()),
        format_size(device.trace_bytes()));
    for (const v1::ListReply::Core& core : device.cores()) print_core(core);
  }
}

void print(const v1::LogBatch& batch, const ClientRequest& request) {
  for (const v1::LogBatch::Line& line : batch.lines()) {
    if (print_as_json(line, request)) continue;
    if (line.follows_gap())
      warn(fmt::format("QID {}: {} logs too fast, and lines were lost", line.qid(), line.core()));
    say("{:.6f} QID {} {} {} {}: {}", static_cast<double>(line.device_ns()) / kSecond, line.qid(),
        line.core(), line.level(), line.source(), line.message());
  }
}

}  // namespace weft::control
