// fuzz-seeds TO FOLDER...: makes TO/TARGET/, with a seed for each fixture under those folders.
#include <functional>

#include "base/error.h"
#include "base/units.h"
#include "fuzz/targets.h"

namespace {

namespace fs = std::filesystem;
using namespace weft;

constexpr size_t kLargestSeed = 32 * kKiB;

void add_seed(const fs::path& folder, std::string_view seed) {
  seed = seed.substr(0, kLargestSeed);
  if (!seed.empty())
    fuzz::write_file(folder / std::to_string(std::hash<std::string_view>()(seed)), seed);
}

std::string seed_of(const fuzz::Target& target, const fs::directory_entry& entry) {
  if (entry.is_symlink() || entry.is_other() || (!entry.is_directory() && entry.file_size() > kMiB))
    return "";
  try {
    return target.seed_of(entry);
  } catch (const Error&) {
    return "";
  }
}

}  // namespace

int main(int argc, char** argv) {
  for (const fuzz::Target& target : fuzz::all_targets()) {
    const fs::path folder = fs::path(argv[1]) / target.name;
    fs::create_directories(folder);
    if (target.own_seeds != nullptr) {
      for (const std::string& seed : target.own_seeds()) add_seed(folder, seed);
    }
    for (int i = 2; i < argc && target.seed_of != nullptr; ++i) {
      for (const auto& entry : fs::recursive_directory_iterator(argv[i]))
        add_seed(folder, seed_of(target, entry));
    }
  }
}
