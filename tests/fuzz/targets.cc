#include "fuzz/targets.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/units.h"
#include "import/common/input.h"

namespace weft::fuzz {

namespace fs = std::filesystem;

const std::vector<Target>& all_targets() {
  static const std::vector<Target> kTargets = [] {
    std::vector<Target> all;
    for (const auto& family :
         {trace_targets(), setting_targets(), message_targets(), binary_targets()})
      all.insert(all.end(), family.begin(), family.end());
    return all;
  }();
  return kTargets;
}

const Target& find_target(std::string_view name) {
  const auto found = std::ranges::find(all_targets(), name, &Target::name);
  if (found == all_targets().end()) throw Error("there is no fuzz target " + std::string(name));
  return *found;
}

bool try_input(const Target& target, std::string_view input) {
  try {
    target.run(input);
    return true;
  } catch (const Error&) {
    return false;
  }
}

fs::path scratch_folder() {
  static const struct Folder {
    fs::path path = fs::temp_directory_path() / ("weft-fuzz-" + std::to_string(getpid()));
    ~Folder() { fs::remove_all(path); }
  } kFolder;
  fs::remove_all(kFolder.path);
  fs::create_directory(kFolder.path);
  return kFolder.path;
}

std::string write_file(const fs::path& path, std::string_view bytes) {
  File::open(path, O_WRONLY | O_CREAT | O_TRUNC).write(bytes);
  return path;
}

std::string content_of(const fs::path& path) {
  Input input(path);
  return std::string(input.peek(kMiB).substr(0, kMiB));
}

}  // namespace weft::fuzz
