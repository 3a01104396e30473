// UCP's JSON, which chooses a backend and points to a Perfetto config.
#include <fmt/core.h>

#include <filesystem>
#include <map>

#include "config/dialects.h"
#include "config/json_file.h"
#include "config/values.h"

namespace weft {
namespace {

using Json = nlohmann::json;

struct Setting {
  int line = 1;
  Json value;

  std::string text() const { return value.is_string() ? value.get<std::string>() : value.dump(); }
};

/// By key, in lower case.
std::map<std::string, Setting> parse_settings(const ConfigFile& file) {
  std::map<std::string, Setting> settings;
  const Json root = parse_json(file, [&](const std::string& key, int depth, int line) {
    if (depth == 1) settings[key].line = line;
  });
  for (const auto& [key, value] : root.items()) settings[plain_key(key)].value = value;
  return settings;
}

ConfigFile read_trace_config(const ConfigFile& json, const Setting& setting) {
  const std::string name(trim(setting.text()));
  if (!setting.value.is_string() || name.empty()) {
    throw json.error(setting.line,
                     bad_value("trace_config", name, "the path of a Perfetto config"));
  }
  const std::string beside = std::filesystem::path(json.path()).parent_path() / name;
  std::error_code unreachable;
  const std::string path =
      !std::filesystem::exists(name, unreachable) && std::filesystem::exists(beside, unreachable)
          ? beside
          : name;
  ConfigFile file;
  at_place(json.place(setting.line), [&] {
    file = ConfigFile::read(path);
    if (dialect_of(file) != Dialect::kPerfetto) {
      throw UsageError(bad_value("trace_config", name, "a Perfetto text config"));
    }
  });
  return file;
}

}  // namespace

std::optional<ConfigFile> ucp_trace_config(ConfigFile& file) {
  std::map<std::string, Setting> settings = parse_settings(file);
  const auto backend = settings.extract("backend");
  if (!backend) {
    throw file.error(1, R"(backend is missing; use "backend": "in_process" or "system")");
  }
  const std::string name = to_lower(trim(backend.mapped().text()));
  if (name != "system" && name != "in_process") {
    throw file.error(backend.mapped().line,
                     bad_value("backend", backend.mapped().text(), "in_process or system"));
  }
  std::optional<ConfigFile> named;
  if (name != "system") {
    const auto trace_config = settings.extract("trace_config");
    if (!trace_config) {
      throw file.error(backend.mapped().line,
                       "in_process needs trace_config, the path of a Perfetto config");
    }
    named = read_trace_config(file, trace_config.mapped());
  }
  for (const auto& [key, setting] : settings) {
    file.warn(setting.line, fmt::format("{} is ignored{}", key,
                                        key == "trace_config" ? " with the system backend" : ""));
  }
  return named;
}

void apply_ucp_config(ConfigFile& file, CaptureConfig& config) {
  std::optional<ConfigFile> named = ucp_trace_config(file);
  config.system_backend = !named;
  if (!named) return;
  apply_perfetto_config(*named, config);
  named->move_warnings_to(config.warnings);
}

}  // namespace weft
