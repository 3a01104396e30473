// UCP's JSON, which chooses a backend and points to a Perfetto config.
#include <fmt/core.h>

#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>

#include "config/dialects.h"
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
  // The library tells no positions, but it reads no further than the token that it reports.
  std::istringstream stream(file.text());
  size_t counted = 0;
  int line = 1;
  const auto current_line = [&] {
    const auto position =
        static_cast<size_t>(stream.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in));
    for (; counted + 1 < position; ++counted) line += file.text()[counted] == '\n' ? 1 : 0;
    return line;
  };
  const auto note = [&](int depth, Json::parse_event_t event, const Json& token) {
    if (depth > ConfigFile::kMaxNesting) {
      throw file.error(current_line(),
                       fmt::format("values nest over {} deep", ConfigFile::kMaxNesting));
    }
    if (depth == 1 && event == Json::parse_event_t::key) {
      const std::string key = to_lower(trim(token.get<std::string>()));
      if (!settings.emplace(key, Setting{current_line()}).second) {
        throw file.error(line, fmt::format("{} is given twice; keep one", key));
      }
    }
    return true;
  };
  try {
    const Json root =
        Json::parse(stream, note, /*allow_exceptions=*/true, /*ignore_comments=*/true);
    for (const auto& [key, value] : root.items()) settings[to_lower(trim(key))].value = value;
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    const size_t cause = what.find(" - ");
    throw file.error(
        current_line(),
        fmt::format("this is not JSON: {}",
                    what.substr(cause != what.npos ? cause + 3 : what.find("] ") + 2, 160)));
  }
  return settings;
}

void apply_trace_config(const ConfigFile& json, const Setting& setting, CaptureConfig& config) {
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
  apply_perfetto_config(file, config);
  file.move_warnings_to(config.warnings);
}

}  // namespace

void apply_ucp_config(ConfigFile& file, CaptureConfig& config) {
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
  config.system_backend = name == "system";
  if (!config.system_backend) {
    const auto trace_config = settings.extract("trace_config");
    if (!trace_config) {
      throw file.error(backend.mapped().line,
                       "in_process needs trace_config, the path of a Perfetto config");
    }
    apply_trace_config(file, trace_config.mapped(), config);
  }
  for (const auto& [key, setting] : settings) {
    file.warn(setting.line, fmt::format("{} is ignored{}", key,
                                        key == "trace_config" ? " with the system backend" : ""));
  }
}

}  // namespace weft
