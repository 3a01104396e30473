#include "capture/adapters.h"

#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>
#include <string_view>

namespace weft {
namespace {

namespace fs = std::filesystem;
using Variables = std::map<std::string, std::string>;

constexpr const char* kPreloadPrefix = "preload/libweft-";

std::string preload_for(std::string_view platform) {
  return installed_part(fmt::format("{}{}.so", kPreloadPrefix, platform));
}

/// Adds `item` after the user's own, unless the list has `mark` from a capture around this one.
void add_to_list(Variables& variables, const std::string& name, const std::string& item,
                 std::string_view mark) {
  const char* others = std::getenv(name.c_str());
  if (others == nullptr || *others == '\0') {
    variables[name] = item;
  } else if (std::string_view(others).find(mark) == std::string_view::npos) {
    variables[name] = fmt::format("{}:{}", others, item);
  }
}

void add_preload(Variables& variables) {
  const std::string native = preload_path();
  if (!fs::exists(native) || !can_preload(native)) return;
  // Each program's loader fills this in, so a 32-bit one gets a file that it can load.
  const bool by_platform = fs::exists(preload_for("i686"));
  add_to_list(variables, "LD_PRELOAD", by_platform ? preload_for("${PLATFORM}") : native,
              kPreloadPrefix);
  // The preload says so too, but a program's own default options outrank its.
  add_to_list(variables, "ASAN_OPTIONS", "verify_asan_link_order=0", "verify_asan_link_order");
}

}  // namespace

std::string installed_part(std::string_view name) {
  const fs::path folder = fs::read_symlink("/proc/self/exe").parent_path() / WEFT_BIN_TO_ADAPTERS;
  return (folder / name).lexically_normal();
}

bool Adapter::is_installed() const { return fs::exists(path()); }

const std::vector<Adapter>& adapters() {
  static const std::vector<Adapter> table{
#include "adapter_table.inc"
  };
  return table;
}

std::string adapted_libraries() {
  std::string others;
  std::string last;
  for (const Adapter& adapter : adapters()) {
    if (!adapter.is_installed()) continue;
    others += others.empty() ? last : ", " + last;
    last = adapter.title;
  }
  if (last.empty()) return "a library whose adapter is installed";
  return others.empty() ? last : others + " or " + last;
}

std::string preload_path() { return preload_for("native"); }

Variables adapter_variables() {
  Variables variables;
  for (const Adapter& adapter : adapters()) {
    if (!adapter.is_installed()) continue;
    for (const std::string& name : adapter.variables)
      add_to_list(variables, name, adapter.path(), adapter.file);
  }
  add_preload(variables);
  return variables;
}

}  // namespace weft
