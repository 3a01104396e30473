// The JSON of Qualcomm's qaic-trace-ctl: an array of components.
#include <fmt/core.h>

#include <algorithm>

#include "config/dialects.h"
#include "config/json_file.h"
#include "config/values.h"

namespace weft {
namespace {

constexpr uint64_t kEtbBytes = 64 * kKiB;
constexpr int kMostMegabytes = 512;
constexpr std::string_view kSubsystems =
    "proc_all, system_proc, neural_proc_all or neural_proc_N, as weft ctl list shows";

/// A value, or the lack of one, and the path to it.
class Node {
 public:
  Node(ConfigFile& file, const nlohmann::json* value, std::string path)
      : file_(file), value_(value), path_(std::move(path)) {}

  explicit operator bool() const { return value_ != nullptr; }
  std::string place() const { return fmt::format("{}: {}", file_.path(), path_); }

  UsageError error(std::string_view accepted) const {
    return UsageError(value_ == nullptr ? fmt::format("{} is missing; use {}", place(), accepted)
                                        : bad_value(place(), text(), accepted));
  }

  std::string text() const {
    return value_->is_string() ? std::string(trim(value_->get<std::string>())) : value_->dump();
  }

  Node operator[](const std::string& key) const {
    if (value_ == nullptr || !value_->is_object()) throw error("an object with " + key);
    for (const auto& item : value_->items()) {
      if (plain_key(item.key()) == key) return {file_, &item.value(), path_ + "." + key};
    }
    return {file_, nullptr, path_ + "." + key};
  }

  void warn_of_keys_besides(std::initializer_list<std::string_view> known) const {
    for (const auto& item : value_->items()) {
      if (std::ranges::count(known, plain_key(item.key())) != 0) continue;
      file_.warn(fmt::format("{}.{} is ignored; the keys there are {}", path_, item.key(),
                             list_choices({known.begin(), known.end()})));
    }
  }

  /// One value stands for an array of it.
  std::vector<Node> items(std::string_view accepted) const {
    if (value_ == nullptr) throw error(accepted);
    if (!value_->is_array()) return {*this};
    std::vector<Node> items;
    for (const nlohmann::json& item : *value_)
      items.emplace_back(file_, &item, fmt::format("{}[{}]", path_, items.size()));
    return items;
  }

  PlacedName name(std::string_view accepted) const {
    if (value_ == nullptr || !value_->is_string() || text().empty()) throw error(accepted);
    return {text(), place()};
  }

  /// Its position among `choices`.
  int choice(std::initializer_list<std::string_view> choices) const {
    const auto* found = std::ranges::find_if(choices, [&](std::string_view name) {
      return value_ != nullptr && to_lower(name) == to_lower(text());
    });
    if (found == choices.end()) throw error(list_choices({choices.begin(), choices.end()}));
    return static_cast<int>(found - choices.begin());
  }

 private:
  ConfigFile& file_;
  const nlohmann::json* value_;
  std::string path_;
};

uint64_t read_buffer_bytes(const Node& size, int least) {
  if (!size && least == 0) return 0;
  const nlohmann::json number = size ? nlohmann::json::parse(size.text(), nullptr, false) : nullptr;
  if (!number.is_number() || number < least || number > kMostMegabytes)
    throw size.error(fmt::format("a number of MB from {} to {}", least, kMostMegabytes));
  return static_cast<uint64_t>(std::ceil(number.get<double>() * kMiB));
}

DeviceSink read_sink(const Node& component) {
  component.warn_of_keys_besides({"component", "sink", "buffer_size", "mode"});
  DeviceSink sink{static_cast<DeviceSink::Kind>(component["sink"].choice({"etb", "etr", "pcie"}))};
  sink.bytes = read_buffer_bytes(component["buffer_size"], sink.kind == DeviceSink::kEtr ? 1 : 0);
  if (sink.kind == DeviceSink::kEtb) sink.bytes = kEtbBytes;
  sink.circular = !component["mode"] || component["mode"].choice({"circular", "stoponfull"}) == 0;
  return sink;
}

std::vector<PlacedName> read_subsystems(const Node& entry) {
  std::vector<PlacedName> subsystems;
  for (const Node& item : entry["subsystem"].items(kSubsystems)) {
    PlacedName name = item.name(kSubsystems);
    name.text = to_lower(name.text);
    constexpr std::string_view kNeural = "neural_proc_";
    const auto number =
        name.text.starts_with(kNeural) ? to_number(name.text.substr(kNeural.size())) : std::nullopt;
    if (number) {
      name.text = fmt::format("{}{}", kNeural, *number);
    } else if (name.text != "proc_all" && name.text != "system_proc" &&
               name.text != "neural_proc_all") {
      throw item.error(kSubsystems);
    }
    subsystems.push_back(std::move(name));
  }
  std::ranges::stable_sort(subsystems, {}, &PlacedName::text);
  subsystems.erase(std::ranges::unique(subsystems, {}, &PlacedName::text).begin(),
                   subsystems.end());
  if (subsystems.empty() || subsystems.size() > 1024) throw entry["subsystem"].error(kSubsystems);
  return subsystems;
}

void read_logs(const Node& entry, DeviceConfig& config) {
  const std::vector<PlacedName> subsystems = read_subsystems(entry);
  entry.warn_of_keys_besides({"subsystem", "logs"});
  for (const Node& log : entry["logs"].items("objects with name, level and transport")) {
    CoreLogRule rule{subsystems, log["name"].name("all, or the name of a log source")};
    log.warn_of_keys_besides({"name", "level", "transport"});
    if (const Node level = log["level"])
      rule.lowest_level =
          6 - level.choice({"Fatal", "Error", "Warning", "Info", "Debug", "Verbose"});
    if (const Node transport = log["transport"])
      rule.is_live = transport.choice({"DIAG", "QDSS"}) == 0;
    if (config.log_rules.size() == 1024)
      throw UsageError(log.place() + " is one too many; there may be 1,024 logs");
    config.log_rules.push_back(std::move(rule));
  }
}

void read_events(const Node& entry, DeviceConfig& config) {
  constexpr std::string_view kEvents = "all, default, or the names of events";
  CoreEventRule rule{read_subsystems(entry)};
  entry.warn_of_keys_besides({"subsystem", "events"});
  for (const Node& event : entry["events"].items(kEvents))
    rule.events.push_back(event.name(kEvents));
  config.event_rules.push_back(std::move(rule));
}

}  // namespace

void apply_qaic_config(ConfigFile& file, CaptureConfig& config) {
  const nlohmann::json root = parse_json(file);
  if (!root.is_array()) throw file.error(1, "this is no array of components; put [ ] around them");
  DeviceConfig& devices = config.devices;
  devices.logs_are_live = true;
  std::optional<DeviceSink> sink;
  for (const Node& component : Node(file, &root, "").items("")) {
    const int kind = component["component"].choice({"sink", "ulog", "sw_event"});
    if (kind == 0) {
      if (sink) throw UsageError(component.place() + " is a second sink; keep one");
      sink = read_sink(component);
      continue;
    }
    component.warn_of_keys_besides({"component", "config"});
    for (const Node& entry : component["config"].items("an array of objects with a subsystem"))
      (kind == 1 ? read_logs : read_events)(entry, devices);
  }
  if (!sink) {
    throw UsageError(file.path() +
                     R"( has no sink; add {"component": "sink", "sink": "pcie"}, or etr or etb)");
  }
  devices.sink = sink;
}

}  // namespace weft
