#include "capture/ledger.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <random>

#include "base/error.h"
#include "format/buffer.h"

namespace weft {
namespace {

constexpr std::string_view kSuffix = ".ledger";

std::string prefix() { return fmt::format("{}/weft-{}-", runtime_folder(), geteuid()); }
std::string path_of(const std::string& name) {
  return fmt::format("{}{}{}", prefix(), name, kSuffix);
}

/// Anybody can put a file in the runtime folder, and a ledger's word is acted on.
bool is_ours(const File& file) {
  struct stat status{};
  return fstat(file.descriptor(), &status) == 0 && status.st_uid == geteuid() &&
         status.st_nlink == 1 && status.st_mode == (S_IFREG | 0600);
}

File open_ledger(const std::string& path, int flags) {
  return {open(path.c_str(), flags | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600), path};
}

/// Its last holder may have removed it just before we got the lock.
bool take(const File& file) {
  return flock(file.descriptor(), LOCK_EX | LOCK_NB) == 0 && is_ours(file);
}

bool is_named_as_ledger(const std::filesystem::path& path) {
  return path.filename().string().starts_with("weft-") && path.extension() == kSuffix;
}

std::vector<std::string> read_values(const File& file, Ledger::Key key) {
  return Ledger::values_in(file.read_first(file.size()), key);
}

}  // namespace

std::string runtime_folder() {
  const char* chosen = std::getenv(format::kRuntimeVariable);
  return chosen != nullptr && *chosen != '\0' ? std::filesystem::absolute(chosen).string()
                                              : format::kDefaultRuntimeFolder;
}

Ledger Ledger::create() {
  std::random_device random;
  for (;;) {
    if (auto ledger = create(fmt::format("{:08x}{:08x}", random(), random())))
      return std::move(*ledger);
  }
}

std::optional<Ledger> Ledger::create(const std::string& name) {
  // Whoever holds an empty one is about to write in it or to remove it.
  for (int tries = 0; tries < 100; ++tries, usleep(1000)) {
    File file = open_ledger(path_of(name), O_RDWR | O_CREAT);
    if (file.descriptor() < 0) throw system_error("cannot create a file in " + runtime_folder());
    fchmod(file.descriptor(), 0600);
    const bool is_taken = take(file);
    if (file.size() != 0) break;
    if (!is_taken) continue;
    Ledger ledger(std::move(file));
    ledger.note(kPid, std::to_string(getpid()));
    return ledger;
  }
  return std::nullopt;
}

std::optional<std::string> Ledger::peek(const std::string& name, Key key) {
  const File file = open_ledger(path_of(name), O_RDONLY);
  const auto values = is_ours(file) ? read_values(file, key) : std::vector<std::string>();
  return values.empty() ? std::nullopt : std::optional(values.back());
}

std::vector<Ledger> Ledger::take_abandoned() {
  std::vector<Ledger> ledgers;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(runtime_folder(), unreadable)) {
    const std::string path =
        fmt::format("{}/{}", runtime_folder(), entry.path().filename().string());
    if (!path.starts_with(prefix()) || !path.ends_with(kSuffix)) continue;
    File file = open_ledger(path, O_RDWR);
    if (!is_ours(file) || !take(file)) continue;
    // An empty one is only removed. Its maker was killed at once, or will make another.
    Ledger ledger(std::move(file));
    if (ledger.file_.size() != 0) ledgers.push_back(std::move(ledger));
  }
  return ledgers;
}

std::set<uid_t> Ledger::owners_of_abandoned() {
  std::set<uid_t> owners;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(runtime_folder(), unreadable)) {
    if (!is_named_as_ledger(entry.path())) continue;
    const File file = open_ledger(entry.path(), O_RDONLY);
    struct stat status{};
    if (fstat(file.descriptor(), &status) == 0 && status.st_size != 0 &&
        flock(file.descriptor(), LOCK_SH | LOCK_NB) == 0) {
      owners.insert(status.st_uid);
    }
  }
  return owners;
}

bool Ledger::may_be_noted_in(const std::string& folder, Key key, const std::string& value) {
  // Anybody can have put a file there, of any size.
  constexpr size_t kMostBytes = 1 << 20;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(folder, unreadable)) {
    if (!is_named_as_ledger(entry.path())) continue;
    const File file = open_ledger(entry.path(), O_RDONLY);
    if (file.descriptor() < 0) {
      if (errno == EACCES) return true;
      continue;
    }
    struct stat status{};
    if (fstat(file.descriptor(), &status) == 0 && S_ISREG(status.st_mode) &&
        std::ranges::count(values_in(file.read_first(kMostBytes), key), value) != 0) {
      return true;
    }
  }
  return unreadable == std::errc::permission_denied;
}

std::string Ledger::name_for(const std::string& output) {
  std::error_code unreachable;
  const std::string path =
      std::filesystem::weakly_canonical(std::filesystem::absolute(output), unreachable);
  return fmt::format("output-{:x}", format::name_id(path.c_str()));
}

std::vector<std::string> Ledger::values_in(const std::string& text, Key key) {
  std::vector<std::string> values;
  for (size_t at = 0, end = 0; (end = text.find('\0', at)) != std::string::npos; at = end + 1) {
    if (text[at] == key) values.push_back(text.substr(at + 1, end - at - 1));
  }
  return values;
}

void Ledger::close() {
  if (file_.descriptor() >= 0) unlink(file_.name().c_str());
  file_ = {};
}

void Ledger::note(Key key, const std::string& value) const {
  file_.write(static_cast<char>(key) + std::string(value.c_str()) + '\0');
}

std::vector<std::string> Ledger::all(Key key) const { return read_values(file_, key); }

std::optional<std::string> Ledger::last(Key key) const {
  const std::vector<std::string> values = all(key);
  return values.empty() ? std::nullopt : std::optional(values.back());
}

}  // namespace weft
