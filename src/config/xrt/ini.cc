#include "config/xrt/ini.h"

#include <fmt/core.h>
#include <ini.h>

#include <algorithm>
#include <vector>

#include "config/values.h"

namespace weft {
namespace {

/// What inih's callbacks share. It is fed a line at a time, as it tells a handler no line number.
struct Reading {
  std::string_view rest;
  int line = 0;
  std::vector<std::pair<std::string, IniSetting>> settings;
};

char* next_line(char* line, int room, void* context) {
  auto& reading = *static_cast<Reading*>(context);
  if (reading.rest.empty()) return nullptr;
  const size_t length = std::min(reading.rest.find('\n'), reading.rest.size() - 1) + 1;
  line[reading.rest.copy(line, std::min(length, static_cast<size_t>(room) - 1))] = '\0';
  reading.rest.remove_prefix(length);
  ++reading.line;
  return line;
}

int take_setting(void* context, const char* section, const char* key, const char* value) {
  auto& reading = *static_cast<Reading*>(context);
  reading.settings.emplace_back(section, IniSetting{key, value, reading.line});
  return 1;
}

/// Without quotes, and without a comment after it. In a list of metrics, ";" is no comment.
std::string_view bare_value(const IniSetting& setting) {
  std::string_view value = setting.value;
  if (const size_t close = value.find('"', 1); value.starts_with('"') && close != value.npos) {
    return value.substr(1, close - 1);
  }
  for (const char* comment : {" #", "\t#"}) value = value.substr(0, value.find(comment));
  if (!to_lower(setting.key).ends_with("_metrics")) value = value.substr(0, value.find(';'));
  return trim(value);
}

}  // namespace

Ini::Ini(ConfigFile& file) : file_(file) {
  ini_allow_multiline = false;
  ini_allow_inline_comments = false;
  ini_use_stack = false;
  ini_allow_realloc = false;
  ini_max_line = ini_initial_alloc = static_cast<int>(file.text().size()) + 3;
  Reading reading{file.text()};
  if (const int line = ini_parse_stream(next_line, &reading, take_setting, &reading); line != 0) {
    throw file.error(line, "expected [Section], key = value, or a comment after # or ;");
  }
  for (auto& [section, setting] : reading.settings) add(section, std::move(setting));
}

void Ini::add(std::string_view section, IniSetting setting) {
  setting.value = std::string(bare_value(setting));
  IniSetting& slot = settings_[to_lower(fmt::format("{}.{}", trim(section), setting.key))];
  if (!slot.key.empty()) {
    file_.warn(slot.line,
               fmt::format("{} is ignored: line {} sets it again", slot.key, setting.line));
  }
  slot = std::move(setting);
}

const IniSetting* Ini::find(const std::string& name) {
  const auto found = settings_.find(name);
  if (found == settings_.end()) return nullptr;
  found->second.used = true;
  return &found->second;
}

std::string_view Ini::choice(const std::string& name,
                             std::initializer_list<std::string_view> accepted) {
  const IniSetting* setting = find(name);
  if (setting == nullptr) return *accepted.begin();
  const auto* found = std::ranges::find(accepted, to_lower(setting->value));
  if (found != accepted.end()) return *found;
  warn_of_value(*setting, list_choices(accepted), fmt::format("taken as {}", *accepted.begin()));
  return *accepted.begin();
}

bool Ini::flag(const std::string& name, bool otherwise) {
  const IniSetting* setting = find(name);
  if (setting == nullptr) return otherwise;
  const std::string word = to_lower(setting->value);
  if (word == "true" || word == "1") return true;
  if (word == "false" || word == "0") return false;
  warn_of_value(*setting, "true or false", fmt::format("taken as {}", otherwise));
  return otherwise;
}

std::optional<uint32_t> Ini::number(const std::string& name) {
  const IniSetting* setting = find(name);
  if (setting == nullptr) return std::nullopt;
  const auto number = to_number(setting->value);
  if (number && *number <= UINT32_MAX) return static_cast<uint32_t>(*number);
  warn_of_value(*setting, fmt::format("a whole number from 0 to {}", UINT32_MAX));
  return std::nullopt;
}

std::optional<uint64_t> Ini::size(const std::string& name) {
  const IniSetting* setting = find(name);
  if (setting == nullptr) return std::nullopt;
  constexpr std::string_view kAccepted = "a size from 8K to 4G, such as 32M";
  try {
    const uint64_t bytes = parse_size(setting->value);
    if (bytes >= 8 * kKiB && bytes <= 4 * kGiB) return bytes;
    warn_of_value(*setting, kAccepted);
  } catch (const UsageError&) {
    warn_of_value(*setting, kAccepted);
  }
  return std::nullopt;
}

void Ini::warn_of_value(const IniSetting& setting, std::string_view accepted,
                        std::string_view instead) {
  file_.warn(setting.line,
             fmt::format("{} ({})", bad_value(setting.key, setting.value, accepted), instead));
}

void Ini::ignore(const std::string& name, std::string_view reason) {
  if (const IniSetting* setting = find(name)) {
    file_.warn(setting->line, fmt::format("{} is ignored: {}", setting->key, reason));
  }
}

void Ini::warn_of_unused() {
  for (const auto& [name, setting] : settings_) {
    if (setting.used) continue;
    const std::string section = name.substr(0, name.size() - setting.key.size() - 1);
    file_.warn(setting.line, fmt::format("{} is ignored {}", setting.key,
                                         section.empty() ? "before the first [Section]"
                                                         : "in [" + section + "]"));
  }
}

}  // namespace weft
