#include "capture/capture_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <system_error>

namespace weft {
namespace {

using namespace format;

std::string seconds(Duration time) {
  return fmt::format("{:.3f} s", static_cast<double>(time) / kSecond);
}

std::string larger_buffer(const CaptureConfig& config) {
  const uint64_t bytes = 4 * config.buffer_bytes;
  return bytes >= kMiB ? fmt::format("--buffer {}M", (bytes + kMiB - 1) / kMiB)
                       : fmt::format("--buffer {}K", bytes / kKiB);
}

void describe_losses(const CaptureReport& report, const CaptureConfig& config,
                     const HostClock& clock, std::vector<std::string>& lines) {
  const auto place_of = [](const CaptureReport::Loss& loss) {
    return loss.first_place + (loss.other_places ? " and elsewhere" : "");
  };
  const auto describe = [&](LossKind kind, const std::string& remedy) {
    const CaptureReport::Loss& loss = report.loss(kind);
    if (loss.events == 0) return;
    lines.push_back(fmt::format("lost {} {} between {} and {}; {}",
                                format_count(loss.events, "event"), place_of(loss),
                                seconds(clock.since_start(loss.begin_ticks)),
                                seconds(clock.since_start(loss.end_ticks)), remedy));
  };
  describe(LossKind::kBufferFull,
           fmt::format("try {}{}", larger_buffer(config),
                       config.mode == BufferMode::kFill ? " or --mode stream"
                                                        : ", or --disable the busiest events"));
  describe(LossKind::kSignalHandler,
           "they came from signal handlers that interrupted another event");
  describe(LossKind::kTooDeep, fmt::format("scopes nest at most {} deep", kMaxDepth));

  if (const auto& loss = report.loss(LossKind::kOverwritten); !loss.first_place.empty()) {
    lines.push_back(fmt::format("the ring overwrote events before {} {}; {} keeps more",
                                seconds(clock.since_start(loss.end_ticks)), place_of(loss),
                                larger_buffer(config)));
  }
  if (const auto& loss = report.loss(LossKind::kNoBuffer); !loss.first_place.empty()) {
    lines.push_back(
        fmt::format("lost all events {}: no buffer could be made in /dev/shm ({}); make room "
                    "there, or use a smaller --buffer",
                    place_of(loss), std::generic_category().message(report.no_buffer_error)));
  }
}

void describe_idle_rules(const CaptureReport& report, const CaptureConfig& config,
                         std::vector<std::string>& lines) {
  size_t index = 0;
  const auto check = [&](const std::string& pattern, std::string_view subject) {
    if (!report.rule_matched.at(index++) && pattern != "*") {
      lines.push_back(fmt::format("\"{}\" matched no {}", pattern, subject));
    }
  };
  for (const EventRule& rule : config.event_rules) check(rule.pattern, "category or event");
  for (const LogRule& rule : config.log_rules) check(rule.source_pattern, "log source");
}

}  // namespace

void CaptureReport::Loss::add(const std::string& place, uint64_t count, uint64_t begin,
                              uint64_t end) {
  events += count;
  begin_ticks = std::min(begin_ticks, begin);
  end_ticks = std::max(end_ticks, end);
  if (first_place.empty()) first_place = place;
  other_places = other_places || place != first_place;
}

bool CaptureReport::lost_nothing() const {
  return unreadable_buffers == 0 &&
         std::ranges::all_of(losses, [](const Loss& loss) { return loss.first_place.empty(); });
}

std::vector<std::string> describe_problems(const CaptureReport& report, const CaptureConfig& config,
                                           const HostClock& clock) {
  std::vector<std::string> lines;
  describe_losses(report, config, clock, lines);
  if (report.shrunk_buffer_bytes) {
    lines.push_back(fmt::format("/dev/shm or a memory limit allowed a buffer of only {}, not {}",
                                format_size(*report.shrunk_buffer_bytes),
                                format_size(config.buffer_bytes)));
  }
  if (report.unreadable_buffers != 0) {
    lines.push_back(
        fmt::format("lost {} that could not be read; a program may have overwritten its memory",
                    format_count(report.unreadable_buffers, "buffer")));
  }
  if (report.left_survivors) {
    lines.emplace_back("the command left processes running, which are no longer recorded");
  }
  if (report.processes != 0) describe_idle_rules(report, config, lines);
  return lines;
}

}  // namespace weft
