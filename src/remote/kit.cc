#include "remote/kit.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/utsname.h>

#include <filesystem>
#include <set>

#include "base/checksum.h"
#include "base/error.h"
#include "base/file.h"
#include "capture/adapters.h"

namespace weft::remote {
namespace {

namespace fs = std::filesystem;

std::string architecture_of(const std::string& machine) {
  if (machine == "x86_64" || machine == "amd64") return "x86_64";
  if (machine == "aarch64" || machine == "arm64") return "aarch64";
  // The second is a 64-bit processor under a 32-bit system.
  return machine == "armv7l" || machine == "armv8l" ? "armv7" : "";
}

std::string content_of(const fs::path& path) {
  const File file = File::open(path, O_RDONLY);
  return file.read_first(file.size());
}

Kit read_kit(const fs::path& root, const fs::path& adapters) {
  std::set<fs::path> paths{adapters.parent_path() / "libweft.so.0"};
  std::error_code missing;
  for (const fs::path& folder : {adapters, adapters / "preload"}) {
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, missing)) {
      if (entry.path().extension() == ".so") paths.insert(entry);
    }
  }

  Kit kit{.agent = content_of(root / "bin/weft-agent")};
  kit.bytes = kit.agent.size();
  std::string sums;
  for (const fs::path& path : paths) {
    if (!fs::exists(path)) continue;
    const auto& [name, bytes] =
        kit.parts.emplace_back(Kit::Part{path.lexically_relative(root), content_of(path)});
    sums += fmt::format("{} {} ", name, checksum(bytes.data(), bytes.size()));
    kit.bytes += bytes.size();
  }
  kit.name = fmt::format("kit-{:08x}{:08x}", checksum(kit.agent.data(), kit.agent.size()),
                         checksum(sums.data(), sums.size()));
  return kit;
}

}  // namespace

Kit Kit::for_machine(const std::string& machine) {
  const std::string architecture = architecture_of(machine);
  if (architecture.empty()) {
    throw Error(fmt::format(
        "the board's architecture is \"{}\"; Weft has agents for aarch64, armv7 and x86_64",
        machine));
  }
  const char* chosen = std::getenv("WEFT_BOARDS");
  const bool is_chosen = chosen != nullptr && *chosen != '\0';
  const fs::path root = fs::path(is_chosen ? chosen : installed_part("boards")) / architecture;

  // The agent beside us is of the same build for sure.
  utsname own{};
  uname(&own);
  if (architecture == architecture_of(own.machine) && !(is_chosen && fs::exists(root))) {
    return read_kit(fs::read_symlink("/proc/self/exe").parent_path().parent_path(),
                    fs::path(installed_part("")).parent_path());
  }
  if (!fs::exists(root / "bin/weft-agent")) {
    throw Error(fmt::format(
        "the board is {0}, and {1} has no agent for that; build one with ./dev board {0}",
        architecture, root.parent_path().string()));
  }
  return read_kit(root, root / "lib/weft");
}

}  // namespace weft::remote
