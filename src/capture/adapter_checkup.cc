#include "capture/adapter_checkup.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <filesystem>
#include <optional>

#include "base/file.h"
#include "capture/adapters.h"

namespace weft {
namespace {

/// Nothing is closed again: a library may not be made for that.
std::optional<Finding> loading_fault(const char* subject, const std::string& library) {
  if (!std::filesystem::exists(library)) {
    return Finding{subject, Finding::kLimited, library + " is missing",
                   "install Weft whole, with ./dev install"};
  }
  if (dlopen(library.c_str(), RTLD_NOW) != nullptr) return std::nullopt;
  return Finding{subject, Finding::kLimited, dlerror(),
                 "build Weft on this machine, with ./dev install"};
}

std::optional<Finding> preload_fault(const char* subject) {
  if (can_preload(preload_path())) return loading_fault(subject, preload_path());
  return Finding{subject, Finding::kLimited, "LD_PRELOAD cannot name " + preload_path(),
                 "install Weft in a folder whose path has no space, colon or $"};
}

/// The file that has this machine's OpenCL, by the names under which programs look for it.
std::optional<std::string> opencl_library() {
  for (const char* name : {"libOpenCL.so.1", "libOpenCL.so", "libmali.so", "libGLES_mali.so"}) {
    void* library = dlopen(name, RTLD_LAZY);
    // Under `weft record`, the preload replaces most other functions.
    Dl_info place{};
    if (library != nullptr && dladdr(dlsym(library, "clGetPlatformInfo"), &place) != 0)
      return place.dli_fname;
  }
  return std::nullopt;
}

bool loads_layers(const std::string& library) {
  return read_small_file(library).value_or("").find("clInitLayer") != std::string::npos;
}

}  // namespace

Finding check_opencl_adapter() {
  const char* subject = "OpenCL adapter";
  if (const auto fault = loading_fault(subject, opencl_layer_path())) return *fault;
  const std::optional<std::string> library = opencl_library();
  if (library && loads_layers(*library))
    return {subject, Finding::kFine, fmt::format("installed, and {} loads layers", *library)};
  if (const auto fault = preload_fault(subject)) return *fault;
  if (!library) return {subject, Finding::kFine, "installed; no OpenCL is on the library path"};
  return {
      subject, Finding::kFine,
      fmt::format("installed; {} loads no layers, so it is recorded through LD_PRELOAD", *library)};
}

Finding check_onnx_adapter() {
  const char* subject = "ONNX adapter";
  if (!std::filesystem::exists(onnx_adapter_path())) {
    return {subject, Finding::kLimited, "not built, since ONNX Runtime's headers were not found",
            "build Weft again, with micromamba installed or WEFT_ONNXRUNTIME_DIR set"};
  }
  if (const auto fault = loading_fault(subject, onnx_adapter_path())) return *fault;
  return preload_fault(subject).value_or(Finding{subject, Finding::kFine, "installed"});
}

}  // namespace weft
