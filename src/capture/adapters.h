#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace weft {

/// The path of a file in the lib/weft of this installation.
std::string installed_part(std::string_view name);

/// What an adapter's folder says of it; src/adapters/CMakeLists.txt explains the fields.
struct Adapter {
  std::string title;
  std::string file;
  std::string library;
  bool is_built = false;
  std::string remedy;
  std::vector<std::string> variables;
  std::string entry;
  std::vector<std::string> library_files;

  std::string path() const { return installed_part(file); }
  bool is_installed() const;
};

/// All of them, also those that are not built.
const std::vector<Adapter>& adapters();
/// The titles of those that are installed, such as "OpenCL, GStreamer or Python".
std::string adapted_libraries();

/// Of the library that brings the adapters into a program.
std::string preload_path();
/// LD_PRELOAD has no way to quote.
inline bool can_preload(const std::string& path) {
  return path.find_first_of(" :$") == std::string::npos;
}

/// The variables that make a program load those adapters that are installed.
std::map<std::string, std::string> adapter_variables();

}  // namespace weft
