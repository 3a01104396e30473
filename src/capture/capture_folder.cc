#include "capture/capture_folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <random>

#include "base/error.h"
#include "base/file.h"

namespace weft {
namespace {

using namespace format;
namespace fs = std::filesystem;

constexpr const char* kSharedMemory = "/dev/shm";

void add_rule(Settings& settings, Rule::Kind kind, const std::string& pattern, char level = 0) {
  if (settings.rule_count == kMaxRules) {
    throw UsageError(fmt::format("there are more than {} patterns; use globs", kMaxRules));
  }
  Rule& rule = settings.rules[settings.rule_count++];
  if (pattern.size() >= sizeof rule.pattern) {
    throw UsageError(fmt::format("the pattern \"{}\" is longer than {} bytes; shorten it with *",
                                 pattern, sizeof rule.pattern - 1));
  }
  rule.kind = kind;
  rule.level = level;
  pattern.copy(rule.pattern, pattern.size());
}

Mode mode_of(BufferMode mode) {
  return mode == BufferMode::kStream ? Mode::kStream
         : mode == BufferMode::kRing ? Mode::kRing
                                     : Mode::kFill;
}

/// The part of "PID-TIME-ERRNO.failed" or "PID-TIME.buffer" after `dashes` dashes.
uint64_t field_of(const std::string& path, int dashes, int base) {
  const char* next = path.data() + path.rfind('/') + 1;
  const char* end = path.data() + path.size();
  for (; dashes > 0 && next != end; ++next) dashes -= *next == '-' ? 1 : 0;
  uint64_t value = 0;
  std::from_chars(next, end, value, base);
  return value;
}

/// A process that died while it made its buffer leaves "PID-TIME". It takes the lock before it
/// gives the file a size.
bool is_abandoned(const fs::directory_entry& entry) {
  std::error_code gone;
  if (entry.path().has_extension() || field_of(entry.path(), 0, 10) == 0 ||
      entry.file_size(gone) == 0)
    return false;
  const File file(open(entry.path().c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC), "");
  return file.descriptor() >= 0 && flock(file.descriptor(), LOCK_EX | LOCK_NB) == 0;
}

}  // namespace

Settings make_settings(const CaptureConfig& config, uint64_t clock) {
  Settings settings{.magic = kSettingsMagic,
                    .version = kBufferVersion,
                    .mode = mode_of(config.mode),
                    .clock = clock,
                    .slot_count = static_cast<uint32_t>(std::clamp<uint64_t>(
                        config.buffer_bytes / kSlotBytes, kMinSlots, kMaxSlots))};
  for (const EventRule& rule : config.event_rules) {
    add_rule(settings, rule.enable ? Rule::kEnable : Rule::kDisable, rule.pattern);
  }
  for (const LogRule& rule : config.log_rules) {
    add_rule(settings, Rule::kLogLevel, rule.source_pattern,
             static_cast<char>(rule.lowest_level.value_or(kGateOff)));
  }
  return settings;
}

CaptureFolder::CaptureFolder(const Settings& settings)
    : root_(fmt::format("{}/weft-XXXXXX", kSharedMemory)) {
  // A program leaves some of what is free. A size of zero means that there is no limit.
  const uint64_t needed = 2 * Buffer::bytes_for(kMinSlots) + 2 * sizeof settings;
  std::error_code unknown;
  if (const fs::space_info space = fs::space(kSharedMemory, unknown);
      space.capacity != 0 && space.available < needed) {
    throw Error(
        fmt::format("{} is full: it has {} free, and the smallest buffer needs {}; remove files "
                    "there, or enlarge it",
                    kSharedMemory, format_size(space.available), format_size(needed)));
  }
  if (mkdtemp(root_.data()) == nullptr) {
    throw system_error(fmt::format("cannot create a folder in {}", kSharedMemory));
  }
  // A child that drops its privileges must still get in. Nobody else can learn the inner name.
  std::random_device random;
  path_ = fmt::format("{}/{:08x}{:08x}{:08x}{:08x}", root_, random(), random(), random(), random());
  try {
    if (chmod(root_.c_str(), 0711) != 0 || mkdir(path_.c_str(), 0700) != 0 ||
        chmod(path_.c_str(), 01733) != 0) {
      throw system_error("cannot create " + path_);
    }
    const File file = File::open(path_ + "/" + kSettingsFile, O_WRONLY | O_CREAT | O_EXCL);
    fchmod(file.descriptor(), 0644);
    file.write(std::as_bytes(std::span(&settings, 1)));
  } catch (const Error&) {
    remove_all();
    throw;
  }
}

CaptureFolder::~CaptureFolder() { remove_all(); }

void CaptureFolder::remove_all() const {
  close();
  // A process that read the settings just in time may add or rename a file under our hands.
  std::error_code error;
  for (int attempt = 0; attempt < 10 && fs::exists(root_, error); ++attempt) {
    fs::remove_all(root_, error);
  }
}

void CaptureFolder::close() const { unlink((path_ + "/" + kSettingsFile).c_str()); }

CaptureFolder::Arrivals CaptureFolder::take_arrivals() {
  Arrivals arrivals;
  // Without the folder, those who have joined can still be recorded.
  std::error_code gone;
  for (const fs::directory_entry& entry : fs::directory_iterator(path_, gone)) {
    const std::string path = entry.path();
    if (path.ends_with(kBufferSuffix) && known_buffers_.insert(path).second) {
      arrivals.buffers.push_back(path);
    } else if (path.ends_with(kFailureSuffix) && unlink(path.c_str()) == 0) {
      arrivals.failures.push_back({field_of(path, 0, 10), static_cast<int>(field_of(path, 2, 10))});
    } else if (is_abandoned(entry)) {
      unlink(path.c_str());
    }
  }
  std::ranges::sort(arrivals.buffers, {},
                    [](const std::string& path) { return field_of(path, 1, 16); });
  return arrivals;
}

void CaptureFolder::remove_buffer(const std::string& path) {
  if (unlink(path.c_str()) == 0) known_buffers_.erase(path);
}

}  // namespace weft
