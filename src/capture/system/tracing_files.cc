#include "capture/system/tracing_files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "base/checksum.h"
#include "base/error.h"
#include "capture/system/tracefs_calls.h"

namespace weft {
namespace {

constexpr std::string_view kCannotMount = "cannot mount tracefs";

/// For kernels before 5.2: the mount is attached for a moment.
File mount_and_detach() {
  char folder[] = "/tmp/weft-tracefs-XXXXXX";
  if (mkdtemp(folder) == nullptr) throw system_error(kCannotMount);
  const bool mounted = mount("tracefs", folder, "tracefs", 0, nullptr) == 0;
  File root(mounted ? open(folder, O_PATH | O_CLOEXEC) : -1, "tracefs");
  const int code = errno;
  if (mounted) umount2(folder, MNT_DETACH);
  rmdir(folder);
  if (root.descriptor() < 0) throw system_error(kCannotMount, code);
  return root;
}

File mount_nowhere() {
  // From <linux/mount.h>, which clashes with <sys/mount.h>.
  constexpr unsigned kCloseOnExec = 1;
  constexpr unsigned kCreate = 6;
  const File setup(static_cast<int>(syscall(SYS_fsopen, "tracefs", kCloseOnExec)), "tracefs");
  if (setup.descriptor() < 0 && errno == ENOSYS) return mount_and_detach();
  if (setup.descriptor() < 0 ||
      syscall(SYS_fsconfig, setup.descriptor(), kCreate, nullptr, nullptr, 0) != 0) {
    throw system_error(kCannotMount);
  }
  File root(static_cast<int>(syscall(SYS_fsmount, setup.descriptor(), kCloseOnExec, 0)), "tracefs");
  if (root.descriptor() < 0) throw system_error(kCannotMount);
  return root;
}

/// A claim locks one byte of the folder of instances, which the name picks. Unlike a lock on the
/// instance, that can be taken before the instance is there.
struct flock byte_for(const std::string& instance, int16_t lock_type) {
  return {.l_type = lock_type,
          .l_start = static_cast<off_t>(checksum(instance.data(), instance.size()) >> 2),
          .l_len = 1};
}

}  // namespace

TracingFiles::TracingFiles() {
  if (const char* mounted = weft_tracefs_mount_point()) {
    root_ = mounted;
  } else {
    mount_ = mount_nowhere();
    root_ = fmt::format("/proc/self/fd/{}", mount_.descriptor());
  }
  instances_ = File(open(path_of("").c_str(), O_RDONLY | O_CLOEXEC), "instances");
  if (instances_.descriptor() < 0) throw system_error("cannot create an ftrace instance");
}

std::string TracingFiles::path_of(const std::string& instance) const {
  return fmt::format("{}/instances/{}", root_, instance);
}

std::vector<std::string> TracingFiles::instances() const {
  std::vector<std::string> names;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(path_of(""), unreadable))
    names.push_back(entry.path().filename());
  return names;
}

void TracingFiles::claim(const std::string& instance) const {
  const struct flock lock = byte_for(instance, F_RDLCK);
  if (fcntl(instances_.descriptor(), F_OFD_SETLK, &lock) != 0)
    throw system_error("cannot lock an ftrace instance");
}

bool TracingFiles::is_claimed(const std::string& instance) const {
  struct flock lock = byte_for(instance, F_WRLCK);
  return fcntl(instances_.descriptor(), F_OFD_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}

}  // namespace weft
