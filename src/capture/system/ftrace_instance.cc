#include "capture/system/ftrace_instance.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "base/error.h"
#include "capture/system/proc.h"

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

}  // namespace

FtraceInstance::FtraceInstance(const std::string& name) {
  // Any of these would lead to the global instance, or out of tracefs.
  if (name.empty() || name.starts_with('.') || name.find('/') != std::string::npos) {
    throw Error(fmt::format("\"{}\" is no name for an ftrace instance", name));
  }
  if (const char* mounted = weft_tracefs_mount_point()) {
    root_ = mounted;
  } else {
    mount_ = mount_nowhere();
    root_ = fmt::format("/proc/self/fd/{}", mount_.descriptor());
  }
  folder_ = fmt::format("{}/instances/{}", root_, name);
}

FtraceInstance FtraceInstance::create(const std::string& name) {
  FtraceInstance made(name);
  if (access(made.folder_.c_str(), F_OK) == 0) {
    throw Error(fmt::format("the ftrace instance {} exists already", name));
  }
  made.instance_.reset(weft_tracefs_create(made.root_.c_str(), name.c_str()));
  if (!made.instance_) throw system_error("cannot create an ftrace instance");
  made.write("tracing_on", "0");
  return made;
}

std::optional<FtraceInstance> FtraceInstance::adopt(const std::string& name) {
  try {
    FtraceInstance found(name);
    found.instance_.reset(weft_tracefs_find(found.root_.c_str(), name.c_str()));
    if (!found.instance_) return std::nullopt;
    return found;
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string FtraceInstance::read(std::string_view file) const {
  return read_small_file(path(file)).value_or("");
}

void FtraceInstance::write(const std::string& file, const std::string& text) const {
  if (weft_tracefs_write(instance_.get(), file.c_str(), text.c_str()) != 0) {
    const int code = errno;
    throw system_error(fmt::format("cannot set ftrace's {} to {}", file, text), code);
  }
}

// Not by tracefs_event_enable, which takes regular expressions, and lists every event of a group
// to find one.
bool FtraceInstance::enable(const std::string& pattern) const {
  bool any = false;
  for (const std::string& file : paths_matching(path("events/" + pattern + "/enable"))) {
    const std::string name = file.substr(folder_.size() + 1);
    // A wildcard also matches "." and "..", which lead to the switches of whole groups.
    if (name.find("/.") != std::string::npos) continue;
    any |= weft_tracefs_write(instance_.get(), name.c_str(), "1") == 0;
  }
  return any;
}

std::vector<std::string> FtraceInstance::enabled() const {
  std::vector<std::string> names;
  std::istringstream lines(read("set_event"));
  for (std::string name; std::getline(lines, name);) {
    std::ranges::replace(name, ':', '/');
    names.push_back(name);
  }
  return names;
}

}  // namespace weft
