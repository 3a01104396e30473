#include "adapters/onnx/profile_folder.h"

#include <dirent.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdlib>
#include <memory>
#include <vector>

namespace weft::onnx {
namespace {

using Parents = std::vector<std::string>;

Parents list_parents() {
  Parents parents;
  for (const char* parent : std::initializer_list<const char*>{
           std::getenv("WEFT_CAPTURE"), "/dev/shm", std::getenv("TMPDIR"), "/tmp"}) {
    if (parent != nullptr && *parent == '/') parents.emplace_back(parent);
  }
  return parents;
}

/// Writing a profile could then end the program with SIGXFSZ.
bool file_size_is_limited() {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

}  // namespace

void for_each_entry(const char* path, const std::function<void(int, const char*)>& visit) {
  DIR* folder = opendir(path);
  if (folder == nullptr) return;
  const int descriptor = dirfd(folder);
  while (const dirent* entry = readdir(folder)) {
    if (descriptor >= 0 && entry->d_name[0] != '.') visit(descriptor, entry->d_name);
  }
  closedir(folder);
}

ProfileFolder::ProfileFolder() {
  // Read once, since another thread may be changing the environment during a later run. Never
  // destroyed, since programs use the runtime from their own destructors.
  static const auto* const parents = std::make_unique<Parents>(list_parents()).release();
  if (file_size_is_limited()) return;
  for (const std::string& parent : *parents) {
    path_ = parent + "/onnx-profile-XXXXXX";
    if (mkdtemp(path_.data()) != nullptr) return;
  }
  path_.clear();
}

ProfileFolder::~ProfileFolder() {
  if (path_.empty() || rmdir(path()) == 0) return;
  for_each_entry(path(), [](int folder, const char* name) { unlinkat(folder, name, 0); });
  rmdir(path());
}

}  // namespace weft::onnx
