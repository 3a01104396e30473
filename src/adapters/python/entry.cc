// The adapter's entry point: it starts each part.
#include "adapters/python/entry.h"

#include <weft/weft.h>

#include <cstdio>
#include <cstdlib>
#include <string>

#include "adapters/python/cpython.h"
#include "adapters/python/parts.h"

namespace weft::python {

int minor_version() {
  const char* version = Py_GetVersion();
  return version[0] == '3' ? static_cast<int>(std::strtol(version + 2, nullptr, 10)) : 0;
}

}  // namespace weft::python

void weft_python_start(WeftReplaceImport replace_import) {
  using namespace weft::python;
  constexpr int kOldestMinorVersion = 10;
  if (Py_GetVersion == nullptr) {
    std::fputs("weft: Python's events are not recorded, since it was loaded without RTLD_GLOBAL\n",
               stderr);
    return;
  }
  // The recorder tells the user.
  if (minor_version() < kOldestMinorVersion) return;
  const std::string version = Py_GetVersion();
  weft_metadata("python", version.substr(0, version.find(' ')).c_str());

  watch_gil(replace_import);
  watch_collections();
  watch_imports();
  watch_onnxruntime();
  watch_thread_names();
  watch_calls();
  watch_torch();
}
