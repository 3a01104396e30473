#include "capture/capture_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

namespace weft {
namespace {

using namespace format;

std::string larger_buffer(const CaptureConfig& config) {
  const uint64_t bytes = 4 * config.buffer_bytes;
  return bytes >= kMiB ? fmt::format("--buffer {}M", (bytes + kMiB - 1) / kMiB)
                       : fmt::format("--buffer {}K", bytes / kKiB);
}

/// How to make room on a device.
std::string more_on_cores(const CaptureConfig& config) {
  const auto& sink = config.devices.sink;
  if (!sink) {
    return config.mode == BufferMode::kFill
               ? "try --mode stream"
               : "try " + larger_buffer(config) +
                     ", a larger region, or --disable the busiest events";
  }
  return sink->kind == DeviceSink::kEtb   ? "the sinks etr and pcie keep more"
         : sink->kind == DeviceSink::kEtr ? "a larger buffer_size, or the sink pcie, keeps more"
                                          : "try a larger buffer_size, or fewer events";
}

void describe_losses(const CaptureReport& report, const CaptureConfig& config,
                     std::vector<std::string>& lines) {
  const auto seconds = [&](Timestamp time) {
    return format_moment(std::max<Duration>(0, time - report.start));
  };
  const auto place_of = [](const CaptureReport::Loss& loss) {
    return loss.first_place + (loss.other_places ? " and elsewhere" : "");
  };
  const auto describe = [&](const CaptureReport::Loss& loss, const std::string& remedy) {
    if (!loss.happened()) return;
    lines.push_back(fmt::format("lost {} {} between {} and {}; {}",
                                loss.events != 0 ? format_count(loss.events, "event") : "events",
                                place_of(loss), seconds(loss.begin), seconds(loss.end), remedy));
  };
  describe(report.loss(LossKind::kBufferFull),
           fmt::format("try {}{}", larger_buffer(config),
                       config.mode == BufferMode::kFill ? " or --mode stream"
                                                        : ", or --disable the busiest events"));
  describe(report.loss(LossKind::kSignalHandler),
           "they came from signal handlers that interrupted another event");
  describe(report.loss(LossKind::kTooDeep), fmt::format("scopes nest at most {} deep", kMaxDepth));
  describe(
      report.loss(LossKind::kNotReported),
      "they are operators or tasks that ONNX Runtime, OpenCL or another library had not reported");
  describe(report.kernel_overruns, "try a larger --kernel-buffer, or fewer --sources");
  if (report.lost_stacks != 0) {
    lines.push_back(fmt::format(
        "lost up to {}: they, or changes to the program's code, came faster than Weft could read "
        "them",
        format_count(report.lost_stacks, "call stack")));
  }
  describe(report.left_out, report.reached_cap ? "the file had reached its size cap"
                                               : "try " + larger_buffer(config));

  describe(report.dropped_on_cores, more_on_cores(config));
  describe(report.too_deep_on_cores, "a core's scopes nest at most 16 deep");
  describe(report.wiped_on_cores, "its memory was wiped, or it got other firmware");

  const auto describe_ring = [&](const CaptureReport::Loss& loss, const std::string& remedy) {
    if (!loss.happened()) return;
    lines.push_back(fmt::format("the ring overwrote events before {} {}; {}", seconds(loss.end),
                                place_of(loss), remedy));
  };
  describe_ring(report.loss(LossKind::kOverwritten), larger_buffer(config) + " keeps more");
  describe_ring(report.overwritten_on_cores, more_on_cores(config));
  for (const std::string& reason : report.absence_reasons) {
    lines.push_back(
        fmt::format("lost all events {}: {}", place_of(report.loss(LossKind::kNoBuffer)), reason));
  }
}

void describe_idle_rules(const CaptureReport& report, const CaptureConfig& config,
                         std::vector<std::string>& lines) {
  size_t index = 0;
  const auto check = [&](const std::string& pattern, bool implied, std::string_view subject) {
    if (!report.rule_matched.at(index++) && !implied && pattern != "*") {
      lines.push_back(fmt::format("\"{}\" matched no {}", pattern, subject));
    }
  };
  for (const EventRule& rule : config.event_rules)
    check(rule.pattern, rule.implied, "category or event");
  for (const LogRule& rule : config.log_rules) check(rule.source_pattern, false, "log source");
  for (size_t i = 0; i < config.engine_rules.size(); ++i) {
    const auto* glob = std::get_if<std::string>(&config.engine_rules[i].engines);
    if (glob != nullptr && *glob != "*" && !report.engine_rule_matched.at(i)) {
      lines.push_back(fmt::format("\"{}\" matched no engine that ran", *glob));
    }
  }
}

}  // namespace

void CaptureReport::Loss::add(const std::string& place, uint64_t count, Timestamp first,
                              Timestamp last) {
  events += count;
  begin = std::min(begin, first);
  end = std::max(end, last);
  if (first_place.empty()) first_place = place;
  other_places = other_places || place != first_place;
}

bool CaptureReport::lost_nothing() const {
  return unreadable_buffers == 0 && lost_stacks == 0 && !lacks_calls &&
         std::ranges::none_of(
             std::array{&kernel_overruns, &left_out, &dropped_on_cores, &overwritten_on_cores,
                        &too_deep_on_cores, &wiped_on_cores},
             &Loss::happened) &&
         std::ranges::none_of(losses, &Loss::happened);
}

std::string describe_contents(const CaptureReport& report) {
  const std::string_view losses = report.lost_nothing() ? ", none lost" : "";
  if (report.events == 0 && report.system_events != 0) {
    return fmt::format("{} of the system in {}{}", format_count(report.system_events, "event"),
                       format_duration(report.duration), losses);
  }
  return fmt::format("{}{} in {}{}", format_count(report.events, "event"),
                     report.system_events != 0 ? fmt::format(", and {} of the system,",
                                                             format_count(report.system_events))
                                               : "",
                     format_duration(report.duration), losses);
}

std::string why_void(const CaptureReport& report) {
  // Of a program without libweft, the system's events are the recording, unless it hardly began.
  constexpr Duration kFalseStart = kSecond / 4;
  if (report.command_failed && !report.has_subjects() &&
      (report.system_events == 0 || report.duration < kFalseStart)) {
    return "the command failed before anything was recorded";
  }
  return report.started ? "" : "what --start-on names did not come";
}

std::optional<std::string> describe_absence(const CaptureReport& report,
                                            const CaptureConfig& config) {
  if (report.processes != 0 || !config.devices.addresses.empty() || !report.lost_nothing() ||
      report.met_busy_program)
    return std::nullopt;
  if (report.is_of_system)
    return "no program took part; give -p PID, or start yours with WEFT_SYSTEM=1";
  if (report.system_events != 0 || !report.started) return std::nullopt;
  return "nothing was recorded; a program without libweft needs the scheduler (--sources) or "
         "--stacks";
}

std::vector<std::string> describe_problems(const CaptureReport& report,
                                           const CaptureConfig& config) {
  std::vector<std::string> lines;
  describe_losses(report, config, lines);
  if (report.shrunk_buffer_bytes) {
    lines.push_back(fmt::format("/dev/shm or a memory limit allowed a buffer of only {}, not {}",
                                format_size(*report.shrunk_buffer_bytes),
                                format_size(config.buffer_bytes)));
  }
  if (report.dormant_buffer_bytes && report.loss(LossKind::kBufferFull).happened()) {
    lines.push_back(fmt::format(
        "a program that was waiting had a buffer of at most {}; start it with a larger WEFT_BUFFER",
        format_size(*report.dormant_buffer_bytes)));
  }
  if (report.has_confined_program && report.loss(LossKind::kBufferFull).happened())
    lines.emplace_back("a program in a sandbox cannot grow its buffer by itself; try --reserve");
  if (!report.started)
    lines.emplace_back("the recording never started: what --start-on names did not come");
  if (report.reached_cap && !report.left_out.happened())
    lines.emplace_back("the file reached its size cap");
  if (report.triggered_in_vain)
    lines.emplace_back("weft_trigger was called; with --mode ring, it keeps snapshots");
  if (report.triggers_ignored != 0) {
    lines.push_back(fmt::format("{} came too fast, and got no snapshot of their own",
                                format_count(report.triggers_ignored, "trigger")));
  }
  if (report.unreadable_buffers != 0) {
    lines.push_back(
        fmt::format("lost {} that could not be read; a program may have overwritten its memory",
                    format_count(report.unreadable_buffers, "buffer")));
  }
  if (report.left_survivors) {
    lines.emplace_back("the command left processes running, which are no longer recorded");
  }
  if (report.has_subjects() && report.started) describe_idle_rules(report, config, lines);
  return lines;
}

}  // namespace weft
