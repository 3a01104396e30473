#pragma once

#include <map>
#include <string>

namespace weft {

/// Where the OpenCL layer is, if it is installed beside this program.
std::string opencl_layer_path();

/// The variables that make a program load those adapters that are installed.
std::map<std::string, std::string> adapter_variables();

}  // namespace weft
