#include "capture/adapter_checkup.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>

#include <filesystem>
#include <optional>

#include "base/file.h"

namespace weft {
namespace {

/// Nothing is closed again: a library may not be made for that.
std::optional<Finding> loading_fault(const std::string& subject, const std::string& library) {
  if (!std::filesystem::exists(library)) {
    return Finding{subject, Finding::kLimited, library + " is missing",
                   "install Weft whole, with ./dev install"};
  }
  if (dlopen(library.c_str(), RTLD_NOW) != nullptr) return std::nullopt;
  return Finding{subject, Finding::kLimited, dlerror(),
                 "build Weft on this machine, with ./dev install"};
}

std::optional<Finding> preload_fault(const std::string& subject) {
  if (can_preload(preload_path())) return loading_fault(subject, preload_path());
  return Finding{subject, Finding::kLimited, "LD_PRELOAD cannot name " + preload_path(),
                 "install Weft in a folder whose path has no space, colon or $"};
}

/// The file that a program gets when it opens the adapter's library.
std::optional<std::string> find_library(const Adapter& adapter) {
  for (const std::string& name : adapter.library_files) {
    void* library = dlopen(name.c_str(), RTLD_LAZY);
    link_map* loaded = nullptr;
    if (library != nullptr && dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&loaded)) == 0)
      return loaded->l_name;
  }
  return std::nullopt;
}

}  // namespace

Finding check_adapter(const Adapter& adapter) {
  const std::string subject = adapter.title + " adapter";
  if (!adapter.is_built) {
    return {subject, Finding::kLimited,
            fmt::format("not built, since {}'s headers were not found", adapter.title),
            adapter.remedy};
  }
  if (const auto fault = loading_fault(subject, adapter.path())) return *fault;
  const std::optional<std::string> library = find_library(adapter);
  if (library && read_small_file(*library).value_or("").find(adapter.entry) != std::string::npos)
    return {subject, Finding::kFine, fmt::format("installed, and {} loads it", *library)};
  if (const auto fault = preload_fault(subject)) return *fault;
  if (library) {
    return {subject, Finding::kFine,
            fmt::format("installed; {} does not load it, so it is recorded through LD_PRELOAD",
                        *library)};
  }
  if (adapter.library_files.empty()) return {subject, Finding::kFine, "installed"};
  return {subject, Finding::kFine,
          fmt::format("installed; no {} is on the library path", adapter.title)};
}

}  // namespace weft
