#include "capture/switches.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/text.h"

namespace weft {
namespace {

/// No file of sysfs holds more, and a larger one is no switch.
constexpr size_t kMaxValueBytes = 4096;

void write_value(const std::string& path, const std::string& value) {
  File::open(path, O_WRONLY | O_TRUNC | O_NONBLOCK).write(value);
}

std::string read_value(const std::string& path) {
  std::string value(kMaxValueBytes + 1, '\0');
  try {
    const File file = File::open(path, O_RDONLY | O_NONBLOCK);
    value.resize(file.read_at(0, std::as_writable_bytes(std::span(value))));
  } catch (const Error& error) {
    if (!std::filesystem::exists(path)) throw;
    throw Error(fmt::format("{}; say what it is to hold afterwards, with --restore {}=VALUE", error.what(), shell_quote(path)));
  }
  if (value.size() > kMaxValueBytes || value.find('\0') != std::string::npos) {
    throw Error(path + " holds more than one value, so it could not be restored");
  }
  // A list of choices marks the current one: "always [madvise] never".
  const size_t open = value.find('[');
  const size_t close = value.find(']', open);
  return close == std::string::npos ? value : value.substr(open + 1, close - open - 1) + "\n";
}

/// Returns what went wrong, if anything.
std::optional<std::string> put_back(const Switch& old) {
  try {
    write_value(old.path, old.value);
    return std::nullopt;
  } catch (const Error& error) {
    return fmt::format("{}; it held {}", error.what(), trim(old.value));
  }
}

}  // namespace

Switches::Switches(std::span<const Switch> switches, const Ledger& ledger)  {
  try {
    for (const auto& [path, value, value_afterwards] : switches) {
      Switch old{std::filesystem::absolute(path), value_afterwards ? *value_afterwards + "\n" : read_value(path)};
      if (access(path.c_str(), W_OK) != 0) throw system_error("cannot write " + path);
      ledger.note(Ledger::kSwitch, old.path);
      ledger.note(Ledger::kSwitchValue, old.value);
      try {
        write_value(path, value + "\n");
      } catch (const Error& error) {
        throw Error(fmt::format("{}; it does not take \"{}\" now", error.what(), value));
      }
      old_values_.push_back(std::move(old));
    }
  } catch (const Error& error) {
    restore();
    throw Error(fmt::format("--set: {}", error.what()));
  }
}

void Switches::restore() {
  for (; !old_values_.empty(); old_values_.pop_back()) {
    if (const auto failure = put_back(old_values_.back())) warn(*failure);
  }
}

std::vector<std::string> restore_switches(const Ledger& ledger) {
  const std::vector<std::string> paths = ledger.all(Ledger::kSwitch);
  const std::vector<std::string> values = ledger.all(Ledger::kSwitchValue);
  std::vector<std::string> lines;
  for (size_t index = std::min(paths.size(), values.size()); index-- > 0;) {
    lines.push_back(put_back({paths[index], values[index]})
                        .value_or(fmt::format("restored {} to {}", paths[index], trim(values[index]))));
  }
  return lines;
}

}  // namespace weft
