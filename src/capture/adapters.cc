#include "capture/adapters.h"

#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>

namespace weft {
namespace {

constexpr const char* kLayer = "libweft-opencl.so";

}  // namespace

std::string opencl_layer_path() {
  const std::filesystem::path folder =
      std::filesystem::read_symlink("/proc/self/exe").parent_path() / WEFT_BIN_TO_ADAPTERS;
  return (folder / kLayer).lexically_normal();
}

std::map<std::string, std::string> adapter_variables() {
  const std::string layer = opencl_layer_path();
  if (!std::filesystem::exists(layer)) return {};
  const char* others = std::getenv("OPENCL_LAYERS");
  if (others == nullptr || *others == '\0') return {{"OPENCL_LAYERS", layer}};
  if (std::string_view(others).find(kLayer) != std::string_view::npos) return {};
  return {{"OPENCL_LAYERS", fmt::format("{}:{}", others, layer)}};
}

}  // namespace weft
