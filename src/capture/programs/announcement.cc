#include "capture/programs/announcement.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/processes.h"
#include "capture/host_clock.h"

namespace weft {
namespace {

using namespace format;

template <size_t size>
void copy_pattern(const std::string& pattern, char (&field)[size]) {
  if (pattern.size() >= size) {
    throw UsageError(fmt::format("the pattern \"{}\" is longer than {} bytes; shorten it with *",
                                 pattern, size - 1));
  }
  pattern.copy(field, pattern.size());
}

void add_rule(Settings& settings, Rule::Kind kind, const std::string& pattern, char level = 0) {
  if (settings.rule_count == kMaxRules) {
    throw UsageError(fmt::format("there are more than {} patterns; use globs", kMaxRules));
  }
  Rule& rule = settings.rules[settings.rule_count++];
  rule.kind = kind;
  rule.level = level;
  copy_pattern(pattern, rule.pattern);
}

EngineFilter filter_for(const EngineRule& rule) {
  if (const auto* tiles = std::get_if<TileRange>(&rule.engines)) {
    return {rule.enable,        true,           tiles->first_column, tiles->first_row,
            tiles->last_column, tiles->last_row};
  }
  EngineFilter filter{rule.enable};
  copy_pattern(std::get<std::string>(rule.engines), filter.pattern);
  return filter;
}

/// The time is the recorder's to watch.
Watch watch_for(const std::optional<Condition>& condition) {
  if (!condition || condition->kind == Condition::Kind::kTime) return {};
  Watch watch{.kind = condition->kind == Condition::Kind::kFrame   ? Watch::kFrame
                      : condition->kind == Condition::Kind::kEvent ? Watch::kEvent
                                                                   : Watch::kCall,
              .number = condition->number};
  copy_pattern(condition->pattern, watch.pattern);
  return watch;
}

Mode mode_of(BufferMode mode) {
  return mode == BufferMode::kStream ? Mode::kStream
         : mode == BufferMode::kRing ? Mode::kRing
                                     : Mode::kFill;
}

}  // namespace

Announcement make_announcement(const CaptureConfig& config, uint32_t order_flags) {
  Announcement announcement{.settings{.magic = kSettingsMagic,
                                      .version = kBufferVersion,
                                      .mode = mode_of(config.mode),
                                      .clock = choose_clock(config.clock),
                                      .slot_count = static_cast<uint32_t>(std::clamp<uint64_t>(
                                          config.buffer_bytes / kSlotBytes, kMinSlots, kMaxSlots))},
                            .orders{.recorder = static_cast<uint32_t>(getpid()),
                                    .flags = order_flags,
                                    .pid_namespace = own_pid_namespace(),
                                    .start = watch_for(config.start_on),
                                    .stop = watch_for(config.stop_on),
                                    .stalls_left_out = ~config.stall_kinds}};
  auto& [settings, orders] = announcement;
  for (const EventRule& rule : config.event_rules) {
    add_rule(settings, rule.enable ? Rule::kEnable : Rule::kDisable, rule.pattern);
  }
  for (const LogRule& rule : config.log_rules) {
    add_rule(settings, Rule::kLogLevel, rule.source_pattern,
             static_cast<char>(rule.lowest_level.value_or(kGateOff)));
  }
  static_assert(kMaxEngineRules <= kMaxEngineFilters);
  for (const EngineRule& rule : config.engine_rules) {
    orders.engine_filters[orders.engine_filter_count++] = filter_for(rule);
  }
  orders.set_default_deadline(static_cast<uint64_t>(config.deadline.value_or(0)));
  if (config.reserves_buffers) orders.flags |= kReserveAll;
  if (config.start_on) orders.flags |= kNotStarted;
  if (config.mode == BufferMode::kRing) orders.flags |= kTakesTriggers;
  if (config.mode == BufferMode::kRing && config.triggers.deadline) orders.flags |= kTriggerOnMiss;
  return announcement;
}

}  // namespace weft
