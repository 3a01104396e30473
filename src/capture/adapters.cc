#include "capture/adapters.h"

#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>
#include <string_view>

namespace weft {
namespace {

namespace fs = std::filesystem;
using Variables = std::map<std::string, std::string>;

constexpr const char* kLayer = "libweft-opencl.so";
constexpr const char* kPreloadPrefix = "preload/libweft-";

std::string preload_for(std::string_view platform) {
  return installed_part(fmt::format("{}{}.so", kPreloadPrefix, platform));
}

/// Adds `item` after the user's own, unless the list has `mark` from a capture around this one.
void add_to_list(Variables& variables, const char* name, const std::string& item,
                 std::string_view mark) {
  const char* others = std::getenv(name);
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

std::string opencl_layer_path() { return installed_part(kLayer); }

std::string onnx_adapter_path() { return installed_part("libweft-onnx.so"); }

std::string preload_path() { return preload_for("native"); }

Variables adapter_variables() {
  Variables variables;
  if (const std::string layer = opencl_layer_path(); fs::exists(layer)) {
    add_to_list(variables, "OPENCL_LAYERS", layer, kLayer);
    // Its name in ocl-icd 2.2.14.
    add_to_list(variables, "OCL_ICD_LAYERS", layer, kLayer);
  }
  add_preload(variables);
  return variables;
}

}  // namespace weft
