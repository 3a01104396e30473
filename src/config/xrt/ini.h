#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "config/config_file.h"

namespace weft {

struct IniSetting {
  std::string key;
  std::string value;
  int line = 1;
  bool used = false;
};

/// An xrt.ini. Names are "section.key", in lower case. XRT runs on with the default after a bad
/// value, and files in use have such values, so these are warnings; only bad syntax throws.
class Ini {
 public:
  explicit Ini(ConfigFile& file);

  ConfigFile& file() const { return file_; }

  /// Null if absent. Marks it as used.
  const IniSetting* find(const std::string& name);

  /// One of `accepted`, of which the first is the default.
  std::string_view choice(const std::string& name,
                          std::initializer_list<std::string_view> accepted);
  bool flag(const std::string& name, bool otherwise = false);
  std::optional<uint32_t> number(const std::string& name);
  std::optional<uint64_t> size(const std::string& name);

  void warn_of_value(const IniSetting& setting, std::string_view accepted,
                     std::string_view instead = "it is ignored");
  /// Warns of a key, if it is there.
  void ignore(const std::string& name, std::string_view reason);
  void warn_of_unused();

 private:
  void add(std::string_view section, IniSetting setting);

  ConfigFile& file_;
  std::map<std::string, IniSetting> settings_;
};

}  // namespace weft
