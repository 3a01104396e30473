#include "capture/adapters.h"

#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>

#include "base/error.h"

namespace weft {

std::map<std::string, std::string> adapter_variables() {
  constexpr const char* kLayer = "libweft-opencl.so";
  const std::filesystem::path folder =
      std::filesystem::read_symlink("/proc/self/exe").parent_path() / WEFT_BIN_TO_ADAPTERS;
  const std::string layer = (folder / kLayer).lexically_normal();
  if (!std::filesystem::exists(layer)) {
    warn(fmt::format("{} is missing, so OpenCL is not recorded", layer));
    return {};
  }
  const char* others = std::getenv("OPENCL_LAYERS");
  if (others == nullptr || *others == '\0') return {{"OPENCL_LAYERS", layer}};
  if (std::string_view(others).find(kLayer) != std::string_view::npos) return {};
  return {{"OPENCL_LAYERS", fmt::format("{}:{}", others, layer)}};
}

}  // namespace weft
