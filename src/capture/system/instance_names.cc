#include "capture/system/instance_names.h"

#include <fmt/core.h>

#include <cctype>
#include <climits>
#include <filesystem>

#include "base/number.h"
#include "base/processes.h"
#include "capture/ledger.h"

namespace weft {

InstanceName InstanceName::of_own(const std::string& label) {
  std::error_code missing;
  return {label, own_pid_namespace(),
          std::filesystem::weakly_canonical(weft::runtime_folder(), missing)};
}

std::string InstanceName::text() const {
  std::string text = fmt::format("{}@{}", label, pid_namespace);
  for (const unsigned char c : runtime_folder) {
    if (c == '/') {
      text += '@';
    } else if (std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.') {
      text += static_cast<char>(c);
    } else {
      text += fmt::format("%{:02x}", c);
    }
  }
  return text.size() <= NAME_MAX ? text : label;
}

std::optional<InstanceName> InstanceName::parse(std::string_view text) {
  InstanceName name{std::string(label_in(text))};
  const size_t number_at = name.label.size() + 1;
  const size_t folder_at = text.find('@', number_at);
  if (!text.starts_with("weft-") || folder_at == text.npos) return std::nullopt;
  name.pid_namespace =
      parse_as<uint64_t>(text.substr(number_at, folder_at - number_at)).value_or(0);
  for (size_t at = folder_at; at < text.size(); ++at) {
    if (text[at] == '%') {
      name.runtime_folder +=
          static_cast<char>(parse_as<uint8_t>(text.substr(at + 1, 2), 16).value_or(0));
      at += 2;
    } else {
      name.runtime_folder += text[at] == '@' ? '/' : text[at];
    }
  }
  return name.text() == text ? std::optional(name) : std::nullopt;
}

}  // namespace weft
