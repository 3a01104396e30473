#include "remote/board/kit_folder.h"

#include <fcntl.h>
#include <sys/file.h>

#include "base/error.h"
#include "base/output_file.h"

namespace weft::remote {
namespace {

namespace fs = std::filesystem;

constexpr const char* kMark = "complete";
/// A younger one may be on its way there.
constexpr auto kLeastAge = std::chrono::minutes(1);

bool is_kit(const fs::path& folder) { return folder.filename().string().starts_with("kit-"); }

File open_kit(const fs::path& folder) {
  return {open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC), folder};
}

}  // namespace

KitFolder::KitFolder()
    : root_(fs::read_symlink("/proc/self/exe").parent_path().parent_path()),
      lock_(open_kit(root_)) {
  flock(lock_.descriptor(), LOCK_SH);
  if (!is_kit(root_)) return;
  std::error_code ignored;
  for (const fs::directory_entry& other : fs::directory_iterator(root_.parent_path(), ignored)) {
    if (is_kit(other) &&
        fs::file_time_type::clock::now() - other.last_write_time(ignored) > kLeastAge &&
        flock(open_kit(other).descriptor(), LOCK_EX | LOCK_NB) == 0) {
      fs::remove_all(other, ignored);
    }
  }
}

bool KitFolder::is_complete() const { return !is_kit(root_) || fs::exists(root_ / kMark); }

void KitFolder::add(std::string_view payload) const {
  const size_t end = payload.find('\0');
  const fs::path path = root_ / payload.substr(0, end);
  std::error_code shows_in_the_file;
  fs::create_directories(path.parent_path(), shows_in_the_file);
  OutputFile file(path);
  file.file().write(payload.substr(end + 1));
  file.commit();
}

void KitFolder::mark_complete() const {
  if (!is_complete()) File::open(root_ / kMark, O_WRONLY | O_CREAT);
}

}  // namespace weft::remote
