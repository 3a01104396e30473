#include "capture/programs/capture_folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <random>

#include "base/error.h"
#include "base/units.h"
#include "capture/programs/mapped_buffer.h"
#include "capture/programs/spare_memory.h"

namespace weft {

using namespace format;
namespace fs = std::filesystem;

namespace {

std::shared_ptr<Commons> create_commons(const std::string& path) {
  const File file = File::open(path, O_RDWR | O_CREAT | O_EXCL);
  fchmod(file.descriptor(), 0666);
  Commons commons{};
  allot_memory(commons, free_shared_memory(memory_cgroups_of(getpid())), 0, 1);
  file.write(std::as_bytes(std::span(&commons, 1)));
  return {static_cast<Commons*>(map_shared(file, sizeof commons)),
          [](Commons* mapping) { munmap(mapping, sizeof(Commons)); }};
}

}  // namespace

void require_room_for_a_buffer() {
  // A program leaves some of what is free. A size of zero means that there is no limit.
  const uint64_t needed = 2 * Buffer::bytes_for(kMinSlots) + 2 * sizeof(Announcement);
  std::error_code unknown;
  if (const fs::space_info space = fs::space(runtime_folder(), unknown);
      space.capacity != 0 && space.available < needed) {
    throw Error(
        fmt::format("{} is full: it has {} free, and the smallest buffer needs {}; remove files "
                    "there, or enlarge it",
                    runtime_folder(), format_size(space.available), format_size(needed)));
  }
}

CaptureFolder::CaptureFolder(const Announcement& announcement, const Ledger& ledger) {
  // A child that drops its privileges must still get in. Nobody else can learn the inner name.
  std::random_device random;
  const std::string root =
      fmt::format("{}/weft-{:08x}{:08x}", runtime_folder(), random(), random());
  path_ = fmt::format("{}/{:08x}{:08x}{:08x}{:08x}", root, random(), random(), random(), random());
  ledger.note(Ledger::kCaptureFolder, path_);
  if (mkdir(root.c_str(), 0700) != 0)
    throw system_error("cannot create a folder in " + runtime_folder());
  try {
    if (chmod(root.c_str(), 0711) != 0 || mkdir(path_.c_str(), 0700) != 0 ||
        chmod(path_.c_str(), 01733) != 0) {
      throw system_error("cannot create " + path_);
    }
    folder_ = std::make_shared<const File>(File::open(path_, O_RDONLY | O_DIRECTORY | O_NOFOLLOW));
    beacon_.emplace(*folder_);
    commons_ = create_commons(path_ + "/" + kCommonsFile);
    settings_ = File::open(path_ + "/" + kSettingsFile, O_RDWR | O_CREAT | O_EXCL);
    fchmod(settings_.descriptor(), 0644);
    announce(announcement);
  } catch (const Error&) {
    remove(path_);
    throw;
  }
}

bool CaptureFolder::may_have_changed() {
  // A change within one tick of the kernel's coarse clock leaves the time as it was. And a process
  // that dies while it makes its buffer changes nothing.
  constexpr Duration kCoarseTick = 50 * kMillisecond;
  struct stat status{};
  const Timestamp time = now();
  if (!folder_ || fstat(folder_->descriptor(), &status) != 0) return false;
  if (status.st_mtim.tv_nsec != modified_.tv_nsec || status.st_mtim.tv_sec != modified_.tv_sec) {
    modified_ = status.st_mtim;
    modified_seen_ = time;
  }
  if (looked_ > modified_seen_ + kCoarseTick && time < looked_ + kSecond) return false;
  looked_ = time;
  return true;
}

void CaptureFolder::announce(const Announcement& announcement) {
  lseek(settings_.descriptor(), 0, SEEK_SET);
  settings_.write(std::as_bytes(std::span(&announcement, 1)));
}

void CaptureFolder::close(const std::string& path) { unlink((path + "/" + kSettingsFile).c_str()); }

void CaptureFolder::remove(const std::string& path) {
  close(path);
  // A process that read the settings just in time may add or rename a file under our hands.
  const fs::path root = fs::path(path).parent_path();
  std::error_code error;
  for (int attempt = 0; attempt < 10 && fs::exists(root, error); ++attempt)
    fs::remove_all(root, error);
}

}  // namespace weft
