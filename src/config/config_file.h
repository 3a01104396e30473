#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/units.h"

namespace weft {

/// The text of a config, and what there is to say about its lines, which count from 1.
class ConfigFile {
 public:
  static constexpr size_t kMaxBytes = kMiB;
  static constexpr int kMaxNesting = 32;

  /// `path` may be a pipe. Throws UsageError unless it holds text.
  static ConfigFile read(const std::string& path);
  /// The same, for one that has been read elsewhere.
  static ConfigFile of(const std::string& path, std::string_view bytes);

  const std::string& path() const { return path_; }
  /// Lines end in "\n".
  const std::string& text() const { return text_; }
  int line_at(size_t offset) const;

  /// "path:line"
  std::string place(int line) const;
  UsageError error(int line, std::string_view message) const;
  void warn(int line, std::string_view message);
  /// For a message that names its own place.
  void warn(std::string_view message);
  /// In the order of their lines.
  void move_warnings_to(std::vector<std::string>& warnings);

 private:
  std::string path_;
  std::string text_;
  std::multimap<int, std::string> warnings_;
};

/// `text` in quotes, shortened for a message.
std::string excerpt(std::string_view text);

/// `name` is "`value`"; use `accepted`
std::string bad_value(std::string_view name, std::string_view value, std::string_view accepted);

}  // namespace weft
