#include "capture/devices/gates.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/spelling.h"
#include "config/config_file.h"
#include "config/values.h"
#include "format/rules.h"

namespace weft {
namespace {

using namespace format;
using device::Catalogue;
using device::Core;
using device::Site;

constexpr int kDefaultLogLevel = 3;

bool is_in(const Catalogue& device, const Core& core, const PlacedName& subsystem) {
  return subsystem.text == "proc_all" || subsystem.text == device.subsystem_of(core) ||
         (subsystem.text == "neural_proc_all" && core.role != CoreRole::kManager);
}

bool is_in(const Catalogue& device, const Core& core, std::span<const PlacedName> subsystems) {
  return std::ranges::any_of(subsystems,
                             [&](const PlacedName& name) { return is_in(device, core, name); });
}

/// In lower case. The vendor has an event for each end of a scope, and either stands for ours.
std::vector<std::string> names_of_event(const Site& site) {
  const std::string name = to_lower(site.name);
  std::vector<std::string> names{name, to_lower(site.category),
                                 to_lower(site.category) + ":" + name};
  if (site.type == RecordType::kBegin) names.insert(names.end(), {name + "_begin", name + "_end"});
  return names;
}

/// In lower case.
std::set<std::string> events_wanted(const Catalogue& device, const Core& core,
                                    const DeviceConfig& config) {
  const auto rule =
      std::find_if(config.event_rules.rbegin(), config.event_rules.rend(),
                   [&](const auto& rule) { return is_in(device, core, rule.subsystems); });
  if (rule == config.event_rules.rend()) return {"default"};
  std::set<std::string> names;
  for (const PlacedName& event : rule->events) names.insert(to_lower(event.text));
  return names;
}

uint8_t gate_of_event(const Site& site, const std::set<std::string>& wanted, Settings& settings) {
  const bool is_on = wanted.contains("all") ||
                     (wanted.contains("default") && site.state == SiteState::kOn) ||
                     std::ranges::any_of(names_of_event(site),
                                         [&](const auto& name) { return wanted.contains(name); });
  const char gate =
      event_gate(settings, site.category.c_str(), site.name.c_str(), is_on ? kGateOn : kGateOff);
  return gate == kGateOn ? gate_from(1) : kClosedGate;
}

uint8_t gate_of_log(const Site& site, std::span<const CoreLogRule* const> rules, bool is_live,
                    Settings& settings) {
  int level = kDefaultLogLevel;
  for (const CoreLogRule* rule : rules) {
    const std::string source = to_lower(rule->source.text);
    if (source != "all" && source != to_lower(site.category)) continue;
    level = rule->lowest_level.value_or(level);
    is_live = rule->is_live.value_or(is_live);
  }
  const char lowest = log_gate(settings, site.category.c_str(), static_cast<char>(level));
  return lowest == kGateOff ? kClosedGate : gate_from(lowest) | (is_live ? kLiveGate : 0);
}

UsageError unknown_name(const Catalogue& device, const PlacedName& name, std::string_view what,
                        std::vector<std::string> accepted, const std::set<std::string>& known) {
  constexpr size_t kMostShown = 24;
  accepted.insert(accepted.end(), known.begin(), known.end());
  const auto nearest = nearest_name(name.text, accepted);
  std::string hint = nearest ? fmt::format("did you mean {}? Use", *nearest) : "use";
  for (const auto& core : device.cores) {
    if (std::ranges::none_of(core->sites, [&](const Site& site) {
          return name.text == (site.is_log() ? site.category : site.name);
        }))
      continue;
    hint = fmt::format("{} has that name. Here, use", device.subsystem_of(*core));
    break;
  }
  std::vector<std::string_view> shown(accepted.begin(), accepted.end());
  if (shown.size() > kMostShown) {
    shown.resize(kMostShown);
    shown.emplace_back("another that weft ctl list shows");
  }
  return UsageError(fmt::format("{} is {}, and {} has no such {}; {} {}", name.place,
                                excerpt(name.text), device.name, what, hint, list_choices(shown)));
}

std::vector<const Site*> sites_in(const Catalogue& device, std::span<const PlacedName> subsystems,
                                  bool of_logs) {
  for (const PlacedName& name : subsystems) {
    if (name.text.ends_with("_all") || std::ranges::any_of(device.cores, [&](const auto& core) {
          return is_in(device, *core, name);
        }))
      continue;
    std::set<std::string> known;
    for (const auto& core : device.cores) known.insert(device.subsystem_of(*core));
    std::vector<std::string_view> accepted{"proc_all", "neural_proc_all"};
    accepted.insert(accepted.end(), known.begin(), known.end());
    throw UsageError(fmt::format("{} is {}, and {} has no such core; use {}", name.place,
                                 excerpt(name.text), device.name, list_choices(accepted)));
  }
  std::vector<const Site*> sites;
  for (const auto& core : device.cores) {
    if (!is_in(device, *core, subsystems)) continue;
    for (const Site& site : core->sites) {
      if (site.is_log() == of_logs) sites.push_back(&site);
    }
  }
  return sites;
}

void check_events(const Catalogue& device, const CoreEventRule& rule) {
  std::set<std::string> accepted{"all", "default"};
  std::set<std::string> switchable;
  for (const Site* site : sites_in(device, rule.subsystems, false)) {
    for (std::string& name : names_of_event(*site)) accepted.insert(std::move(name));
    if (site->state != SiteState::kAlways) switchable.insert(site->name);
  }
  for (const PlacedName& event : rule.events) {
    if (!accepted.contains(to_lower(event.text)))
      throw unknown_name(device, event, "event on those cores", {"all", "default"}, switchable);
  }
}

void check_logs(const Catalogue& device, const CoreLogRule& rule) {
  std::set<std::string> sources;
  for (const Site* site : sites_in(device, rule.subsystems, true)) sources.insert(site->category);
  const std::string wanted = to_lower(rule.source.text);
  if (wanted != "all" && std::ranges::count(sources, wanted, to_lower) == 0)
    throw unknown_name(device, rule.source, "log source on those cores", {"all"}, sources);
}

}  // namespace

Gates choose_gates(const Catalogue& device, const Core& core, const DeviceConfig& config,
                   Announcement& announcement) {
  Gates gates(whole_lines(core.gate_count), kClosedGate);
  if (!engine_is_wanted(announcement.orders, core.name.c_str())) return gates;
  gates[0] = gate_from(1);
  for (uint32_t kind = 0; 1 + kind < kFirstSiteGate; ++kind) {
    if ((announcement.orders.stalls_left_out >> kind & 1) == 0) gates[1 + kind] = gate_from(1);
  }

  const std::set<std::string> events = events_wanted(device, core, config);
  std::vector<const CoreLogRule*> log_rules;
  for (const CoreLogRule& rule : config.log_rules) {
    if (is_in(device, core, rule.subsystems)) log_rules.push_back(&rule);
  }
  for (const Site& site : core.sites) {
    gates[site.id] = site.is_log()
                         ? gate_of_log(site, log_rules, config.logs_are_live, announcement.settings)
                         : gate_of_event(site, events, announcement.settings);
  }
  return gates;
}

std::vector<std::string> check_device_config(const Catalogue& device, const DeviceConfig& config) {
  for (const CoreEventRule& rule : config.event_rules) check_events(device, rule);
  for (const CoreLogRule& rule : config.log_rules) check_logs(device, rule);
  // Names and the live logs take a little of what the firmware sets aside.
  if (!config.sink || config.sink->bytes <= device.trace_bytes() + device.trace_bytes() / 16)
    return {};
  return {fmt::format("{} has only {} for tracing, so that is the size of the buffer", device.name,
                      format_size(device.trace_bytes()))};
}

}  // namespace weft
