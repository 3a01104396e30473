#include "base/output_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <tuple>

#include "base/error.h"
#include "base/number.h"
#include "base/processes.h"

namespace weft {
namespace {

constexpr mode_t kOwnerOnly = 0600;

std::optional<mode_t> chosen_mode() {
  const std::string text = variable("WEFT_FILE_MODE");
  if (text.empty()) return std::nullopt;
  const auto mode = parse_as<mode_t>(text, 8);
  if (!mode || *mode > 0777 || (*mode & kOwnerOnly) != kOwnerOnly) {
    throw UsageError(
        fmt::format("WEFT_FILE_MODE is \"{}\"; use a mode such as 600, 640 or 644", text));
  }
  return mode;
}

/// `linked_owner` is that of the file to be replaced, if a link has led us to it. A link must not
/// win the caller somebody else's file.
void give_to_caller_of_sudo(const File& created, std::optional<uid_t> linked_owner) {
  const auto user = parse_as<uid_t>(variable("SUDO_UID"));
  const auto group = parse_as<gid_t>(variable("SUDO_GID"));
  if (geteuid() != 0 || !user || !group || linked_owner.value_or(*user) != *user) return;
  // Some file systems have no owners.
  std::ignore = fchown(created.descriptor(), *user, *group);
}

}  // namespace

OutputFile::OutputFile(const std::string& path, Readers readers,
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
  const bool is_linked = exists && std::filesystem::is_symlink(path);
  if (is_linked) final_path_ = std::filesystem::canonical(path);
  const bool is_private = readers == Readers::kOwner;
  const std::optional<mode_t> wished_mode = is_private ? chosen_mode() : std::nullopt;
  const mode_t usual_mode = exists ? existing.st_mode & 0777 : 0666;

  // An earlier run may have left a partial file, with data that nobody has rescued yet.
  int descriptor = -1;
  for (int attempt = 1; descriptor < 0; ++attempt) {
    partial_path_ = attempt == 1 ? final_path_ + ".partial"
                                 : fmt::format("{}.{}.partial", final_path_, attempt);
    if (before_creating && access(partial_path_.c_str(), F_OK) != 0) before_creating(partial_path_);
    descriptor = open(partial_path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
                      is_private ? kOwnerOnly : usual_mode);
    if (descriptor < 0 && errno != EEXIST) throw system_error(failure);
  }
  file_ = File(descriptor, path);
  remove_partial_ = true;
  if (is_private)
    give_to_caller_of_sudo(file_, is_linked ? std::optional(existing.st_uid) : std::nullopt);
  if (wished_mode) fchmod(descriptor, *wished_mode);
}

void OutputFile::check(const std::string& path) {
  // The reader of a pipe would take a first opening for the whole result.
  if (std::error_code missing; !std::filesystem::is_other(path, missing))
    const OutputFile trial(path);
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

bool OutputFile::commit_as(const std::string& path) {
  if (!rename_to_new(partial_path_, path)) return false;
  remove_partial_ = false;
  return true;
}

bool rename_to_new(const std::string& from, const std::string& to) {
  if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return true;
  // NFS and FUSE refuse the flag.
  const bool is_refused = errno == EINVAL;
  if (errno == EEXIST || (is_refused && name_is_taken(to))) return false;
  if (is_refused && std::rename(from.c_str(), to.c_str()) == 0) return true;
  throw system_error("cannot write " + to);
}

bool name_is_taken(const std::string& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0;
}

}  // namespace weft
