#pragma once

#include <map>
#include <string>
#include <string_view>

namespace weft {

/// The path of a file in the lib/weft of this installation.
std::string installed_part(std::string_view name);

/// Where the OpenCL layer is, if it is installed beside this program.
std::string opencl_layer_path();

/// The same for the ONNX Runtime adapter, and for the preload that brings both into a program.
std::string onnx_adapter_path();
std::string preload_path();
/// LD_PRELOAD has no way to quote.
inline bool can_preload(const std::string& path) {
  return path.find_first_of(" :$") == std::string::npos;
}

/// The variables that make a program load those adapters that are installed.
std::map<std::string, std::string> adapter_variables();

}  // namespace weft
