#include "config/dialects.h"

#include <algorithm>

#include "config/values.h"

namespace weft {
namespace {

/// From the first thing that is no comment in any dialect.
std::string_view after_comments(std::string_view text) {
  for (;;) {
    text = trim(text);
    const bool is_block = text.starts_with("/*");
    if (!is_block && !text.starts_with('#') && !text.starts_with(';') && !text.starts_with("//"))
      return text;
    const std::string_view closer = is_block ? "*/" : "\n";
    const size_t end = text.find(closer, closer.size());
    text = end == text.npos ? "" : text.substr(end + closer.size());
  }
}

}  // namespace

Dialect dialect_of(const ConfigFile& file) {
  const std::vector<std::string_view> lines = split(after_comments(file.text()), '\n');
  if (lines.empty()) throw UsageError(file.path() + " holds no settings");
  if (lines.front().starts_with('{')) return Dialect::kUcp;
  // No name of a section looks like these.
  if (const std::string_view rest = trim(lines.front().substr(1));
      lines.front().starts_with('[') && (rest.empty() || rest.find_first_of("]/") == 0 ||
                                         rest.substr(0, rest.find(']')).find('{') != rest.npos)) {
    return Dialect::kQaic;
  }
  const bool has_section =
      lines.front().starts_with('[') ||
      std::ranges::any_of(lines, [](std::string_view line) { return to_lower(line) == "[debug]"; });
  return has_section ? Dialect::kXrt : Dialect::kPerfetto;
}

void apply_config_file(const std::string& path, CaptureConfig& config) {
  ConfigFile file = ConfigFile::read(path);
  switch (dialect_of(file)) {
    case Dialect::kPerfetto: apply_perfetto_config(file, config); break;
    case Dialect::kUcp: apply_ucp_config(file, config); break;
    case Dialect::kXrt: apply_xrt_ini(file, config); break;
    case Dialect::kQaic: apply_qaic_config(file, config); break;
  }
  file.move_warnings_to(config.warnings);
}

}  // namespace weft
