#include "import/load.h"

#include "base/error.h"

namespace weft {

Trace load_trace(std::span<const std::string> paths, const Window&) {
  throw Error(paths.front() + " is in no format that Weft reads");
}

}  // namespace weft
