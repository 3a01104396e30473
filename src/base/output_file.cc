#include "base/output_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>

#include "base/error.h"

namespace weft {

OutputFile::OutputFile(const std::string& path,
                       const std::function<void(const std::string&)>& before_creating)
    : final_path_(path), partial_path_(path) {
  const std::string failure = "cannot write " + path;
  if (path.empty()) throw UsageError("the output's name is empty");
  struct stat existing{};
  const bool exists = stat(path.c_str(), &existing) == 0;
  if (!exists && errno != ENOENT) throw system_error(failure);
  if (exists && S_ISDIR(existing.st_mode)) throw system_error(failure, EISDIR);
  if (exists && access(path.c_str(), W_OK) != 0) throw system_error(failure);
  if (exists && !S_ISREG(existing.st_mode)) {
    file_ = File::open(path, O_WRONLY);
    return;
  }
  if (exists && std::filesystem::is_symlink(path)) final_path_ = std::filesystem::canonical(path);

  // An earlier run may have left a partial file, with data that nobody has rescued yet.
  int descriptor = -1;
  for (int attempt = 1; descriptor < 0; ++attempt) {
    partial_path_ = attempt == 1 ? final_path_ + ".partial"
                                 : fmt::format("{}.{}.partial", final_path_, attempt);
    if (before_creating && access(partial_path_.c_str(), F_OK) != 0) before_creating(partial_path_);
    descriptor = open(partial_path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                      exists ? existing.st_mode & 0777 : 0666);
    if (descriptor < 0 && errno != EEXIST) throw system_error(failure);
  }
  file_ = File(descriptor, path);
  remove_partial_ = true;
}

OutputFile::~OutputFile() {
  if (remove_partial_) unlink(partial_path_.c_str());
}

void OutputFile::commit() {
  if (!is_regular()) return;
  // Boards lose power: the old file goes only once the new one is on the disk.
  if (fdatasync(file_.descriptor()) != 0 ||
      std::rename(partial_path_.c_str(), final_path_.c_str()) != 0) {
    throw system_error("cannot write " + file_.name());
  }
  remove_partial_ = false;
}

void OutputFile::commit_as(const std::string& path) {
  if (std::rename(partial_path_.c_str(), path.c_str()) != 0)
    throw system_error("cannot write " + path);
  remove_partial_ = false;
}

}  // namespace weft
