#include "capture/switches.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/shell_words.h"
#include "base/text.h"

namespace weft {
namespace {

/// No file of sysfs holds more, and a larger one is no switch.
constexpr size_t kMaxValueBytes = 4096;

void write_value(const std::string& path, const std::string& value) {
  File::open(path, O_WRONLY | O_TRUNC | O_NONBLOCK).write(value);
}

std::string read_value(const std::string& path) {
  std::string value;
  try {
    value = File::open(path, O_RDONLY | O_NONBLOCK).read_first(kMaxValueBytes + 1);
  } catch (const Error& error) {
    throw Error(fmt::format("{}; say what it is to hold afterwards, with --restore {}=VALUE",
                            error.what(), shell_quote(path)));
  }
  if (value.size() > kMaxValueBytes || value.find('\0') != std::string::npos) {
    throw Error(path + " holds more than one value, so it could not be restored");
  }
  // An ordinary file gets its very bytes back.
  const std::string real = std::filesystem::weakly_canonical(path);
  return real.starts_with("/sys/") || real.starts_with("/proc/") ? value_to_write(value) : value;
}

/// Returns what went wrong, if anything.
std::optional<std::string> put_back(const weft::Switch& old) {
  try {
    write_value(old.path, old.value);
    return std::nullopt;
  } catch (const Error& error) {
    return fmt::format("could not restore {} to {}: {}", old.path, trim(old.value), error.what());
  }
}

}  // namespace

std::string value_to_write(const std::string& text) {
  const size_t open = text.find('[');
  const size_t close = text.find(']', open);
  return close == std::string::npos ? text : text.substr(open + 1, close - open - 1) + "\n";
}

void Switches::claim(const std::string& path) {
  const auto [lock, is_new] = locks_.try_emplace(std::filesystem::weakly_canonical(path));
  if (!is_new) return;
  lock->second = File::open(path, O_WRONLY | O_NONBLOCK);
  if (flock(lock->second.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw Error(path + " is set by another recording; end that first");
  }
}

Switches::~Switches() {
  for (const std::string& failure : restore()) warn(failure);
}

Switches::Switches(std::span<const weft::Switch> switches, const Ledger& ledger) {
  try {
    for (const auto& [path, value, value_afterwards] : switches) {
      claim(path);
      weft::Switch old{std::filesystem::absolute(path),
                       value_afterwards ? *value_afterwards + "\n" : read_value(path)};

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
    for (const std::string& failure : restore()) warn(failure);
    throw Error(fmt::format("--set: {}", error.what()));
  }
}

std::vector<std::string> Switches::restore() {
  std::vector<std::string> failures;
  for (; !old_values_.empty(); old_values_.pop_back()) {
    if (const auto failure = put_back(old_values_.back())) failures.push_back(*failure);
  }
  locks_.clear();
  return failures;
}

std::vector<std::string> restore_switches(const Ledger& ledger) {
  const std::vector<std::string> paths = ledger.all(Ledger::kSwitch);
  const std::vector<std::string> values = ledger.all(Ledger::kSwitchValue);
  std::vector<std::string> lines;
  for (size_t index = std::min(paths.size(), values.size()); index-- > 0;) {
    lines.push_back(
        put_back({paths[index], values[index]})
            .value_or(fmt::format("restored {} to {}", paths[index], trim(values[index]))));
  }
  return lines;
}

}  // namespace weft
