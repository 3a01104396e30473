#include "config/option_values.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "config/values.h"

namespace weft {
namespace {

void set_listed(std::vector<std::string>& list, std::string_view item, bool wanted) {
  if (std::erase(list, item) == 0 && !wanted) {
    throw UsageError(fmt::format("\"-{0}\" takes nothing away: {0} is not in the list", item));
  }
  if (wanted) list.emplace_back(item);
}

/// False if there is no such source.
bool set_source(SystemSources& sources, std::string_view name, bool wanted) {
  for (const auto& [known, source] : {std::pair{"sched", &sources.sched},
                                      {"irq", &sources.irq},
                                      {"lifetimes", &sources.lifetimes},
                                      {"power", &sources.power}}) {
    if (name != known) continue;
    *source = wanted;
    return true;
  }
  for (const auto& [known, period] : {std::pair{"memory", &sources.memory},
                                      {"process-memory", &sources.process_memory},
                                      {"cpu-load", &sources.cpu_load},
                                      {"cpu-frequency", &sources.cpu_frequency},
                                      {"temperature", &sources.temperature},
                                      {"devfreq", &sources.devfreq}}) {
    if (name != known) continue;
    *period = wanted ? std::optional(kSecond) : std::nullopt;
    return true;
  }
  return false;
}

Condition parse_event_condition(std::string_view event) {
  Condition condition{.kind = Condition::Kind::kEvent, .number = 1, .pattern = std::string(event)};
  const size_t colon = event.rfind(':');
  if (const auto count = to_number(event.substr(colon + 1))) {
    condition.number = *count;
    condition.pattern = colon == std::string_view::npos ? "*" : trim(event.substr(0, colon));
  }
  if (condition.number == 0) throw UsageError("events count from 1, so there is no event 0");
  return condition;
}

std::optional<Condition> to_condition(std::string_view text) {
  const size_t colon = text.find(':');
  if (colon == std::string_view::npos) {
    if (text.empty() || std::isdigit(static_cast<unsigned char>(text.front())) == 0) {
      if (!text.starts_with('.')) return std::nullopt;
    }
    return Condition{Condition::Kind::kTime, static_cast<uint64_t>(parse_duration(text))};
  }
  const std::string kind = to_lower(trim(text.substr(0, colon)));
  const std::string_view rest = trim(text.substr(colon + 1));
  if (const auto number = to_number(rest); number && kind == "frame") {
    return Condition{Condition::Kind::kFrame, *number};
  }
  if (kind != "event" || rest.empty() || rest.starts_with(':') || rest.ends_with(':')) {
    return std::nullopt;
  }
  return parse_event_condition(rest);
}

}  // namespace

SystemSources parse_sources(std::string_view list) {
  const std::vector<std::string_view> items = split_list(list);
  SystemSources sources = items.front().starts_with('-') ? SystemSources() : SystemSources::none();
  for (const std::string_view item : items) {
    const bool wanted = !item.starts_with('-');
    const std::string_view name = trim(item.substr(wanted ? 0 : 1));
    if (to_lower(item) == "default") {
      sources = {.tracepoints = sources.tracepoints, .files = sources.files};
    } else if (name.starts_with('/')) {
      set_listed(sources.files, name, wanted);
    } else if (std::ranges::count(name, '/') == 1 && !name.ends_with('/')) {
      set_listed(sources.tracepoints, name, wanted);
    } else if (to_lower(item) != "none" && !set_source(sources, to_lower(name), wanted)) {
      throw UsageError(fmt::format(
          "\"{}\" is not known; use default, none, sched, irq, lifetimes, power, memory, "
          "process-memory, cpu-load, cpu-frequency, temperature, devfreq, GROUP/EVENT or /PATH",
          item));
    }
  }
  return sources;
}

Condition parse_start_condition(std::string_view text) {
  if (to_lower(trim(text)) == "call") return {Condition::Kind::kCall};
  if (const auto condition = to_condition(trim(text))) return *condition;
  throw UsageError(fmt::format(
      "\"{}\" is not known; use a time such as 5s, frame:N, event:N, event:PATTERN[:N] or call",
      text));
}

Condition parse_stop_condition(std::string_view text) {
  if (const auto condition = to_condition(trim(text))) return *condition;
  throw UsageError(fmt::format(
      "\"{}\" is not known; use a time such as 5s, frame:N, event:N or event:PATTERN[:N]", text));
}

void add_triggers(std::string_view list, Triggers& triggers) {
  constexpr std::string_view kFile = "file:";
  for (const std::string_view item : split_list(list)) {
    const std::string name = to_lower(item);
    if (name == "deadline") {
      triggers.deadline = true;
    } else if (name == "crash") {
      triggers.crash = true;
    } else if (name == "signal") {
      triggers.signal = true;
    } else if (name.starts_with(kFile) && name != kFile) {
      set_listed(triggers.files, trim(item.substr(kFile.size())), true);
    } else {
      throw UsageError(
          fmt::format("\"{}\" is not known; use deadline, crash, signal or file:PATH", item));
    }
  }
}

Switch parse_switch(std::string_view text) {
  const size_t equals = text.find('=');
  if (equals == std::string_view::npos || trim(text.substr(0, equals)).empty()) {
    throw UsageError(fmt::format("\"{}\" is not PATH=VALUE", text));
  }
  return {std::string(trim(text.substr(0, equals))), std::string(text.substr(equals + 1))};
}

}  // namespace weft
