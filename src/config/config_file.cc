#include "config/config_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "base/saved_text.h"

namespace weft {

ConfigFile ConfigFile::read(const std::string& path) {
  std::string bytes(kMaxBytes + 1, '\0');
  std::ifstream stream(path, std::ios::binary);
  stream.read(bytes.data(), std::ssize(bytes));
  if (!stream.is_open() || stream.bad()) {
    throw UsageError(system_error("cannot read " + path).what());
  }
  bytes.resize(static_cast<size_t>(stream.gcount()));
  return of(path, bytes);
}

ConfigFile ConfigFile::of(const std::string& path, std::string_view bytes) {
  if (bytes.size() > kMaxBytes) {
    throw UsageError(fmt::format("{} is over {}, and so no config", path, format_size(kMaxBytes)));
  }

  ConfigFile file;
  file.path_ = path;
  try {
    file.text_ = with_plain_line_ends(decode_saved_text(bytes, path));
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
  if (const size_t nul = file.text_.find('\0'); nul != std::string::npos) {
    throw file.error(file.line_at(nul), "there is a NUL byte; save the config as text, in UTF-8");
  }
  return file;
}

int ConfigFile::line_at(size_t offset) const {
  return 1 + static_cast<int>(std::ranges::count(std::string_view(text_).substr(0, offset), '\n'));
}

std::string ConfigFile::place(int line) const { return fmt::format("{}:{}", path_, line); }

UsageError ConfigFile::error(int line, std::string_view message) const {
  return UsageError(fmt::format("{}: {}", place(line), message));
}

void ConfigFile::warn(int line, std::string_view message) {
  warnings_.emplace(line, fmt::format("{}: {}", place(line), message));
}

void ConfigFile::warn(std::string_view message) {
  warnings_.emplace(0, fmt::format("{}: {}", path_, message));
}

void ConfigFile::move_warnings_to(std::vector<std::string>& warnings) {
  for (auto& [line, warning] : warnings_) warnings.push_back(std::move(warning));
  warnings_.clear();
}

std::string excerpt(std::string_view text) {
  constexpr size_t kShownBytes = 60;
  return fmt::format("\"{}{}\"", text.substr(0, kShownBytes),
                     text.size() > kShownBytes ? "..." : "");
}

std::string bad_value(std::string_view name, std::string_view value, std::string_view accepted) {
  return fmt::format("{} is {}; use {}", name, excerpt(value), accepted);
}

}  // namespace weft
