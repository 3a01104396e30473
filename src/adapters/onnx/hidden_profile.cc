#include "adapters/onnx/hidden_profile.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "adapters/onnx/sandbox.h"

namespace weft::onnx {
namespace {

bool refers_to(int descriptor, dev_t device, ino_t inode) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 && status.st_dev == device && status.st_ino == inode;
}

}  // namespace

StdioFile HiddenProfile::intercept(const std::function<void()>& end_profile) const {
  if (has_entered_sandbox() && refers_to(descriptor_, device_, inode_)) {
    // That only writes and closes, which a sandbox allows if it allows anything.
    end_profile();
    return nullptr;
  }
  // A daemon closes all descriptors, and may by now have a file of its own under this number.
  const int flags = fcntl(descriptor_, F_GETFD);
  const bool is_the_programs = flags >= 0 && !refers_to(descriptor_, device_, inode_);
  const auto duplicate = [&](int from) { return fcntl(from, F_DUPFD_CLOEXEC, descriptor_ + 1); };
  const int created = memfd_create("weft-onnx-profile", MFD_CLOEXEC);
  if (created < 0) return nullptr;
  const int memory = duplicate(created);
  close(created);
  if (memory < 0) return nullptr;
  StdioFile file(fdopen(memory, "r"));
  if (!file) close(memory);
  const int set_aside = file && is_the_programs ? duplicate(descriptor_) : -1;
  if (!file || (is_the_programs && set_aside < 0)) return nullptr;

  dup3(memory, descriptor_, O_CLOEXEC);
  end_profile();
  if (is_the_programs) {
    dup3(set_aside, descriptor_, (flags & FD_CLOEXEC) != 0 ? O_CLOEXEC : 0);
    close(set_aside);
  }
  return std::fseek(file.get(), 0, SEEK_SET) == 0 ? std::move(file) : nullptr;
}

std::optional<HiddenProfile> HiddenProfile::find_in(const ProfileFolder& folder) {
  std::optional<HiddenProfile> profile;
  for_each_entry(folder.path(), [&](int parent, const char* name) {
    struct stat file{};
    if (fstatat(parent, name, &file, 0) != 0) return;
    for_each_entry("/proc/self/fd", [&](int, const char* number) {
      const int descriptor = std::atoi(number);
      if (!refers_to(descriptor, file.st_dev, file.st_ino)) return;
      fcntl(descriptor, F_SETFD, FD_CLOEXEC);
      profile.emplace(descriptor, file.st_dev, file.st_ino);
    });
  });
  return profile;
}

}  // namespace weft::onnx
