#include <array>

#include "import/format.h"
#include "import/json/reader.h"
#include "import/perfetto/reader.h"
#include "import/tiovx/reader.h"
#include "import/xrt/reader.h"

namespace weft {

std::span<const ImportFormat> foreign_formats() {
  // The strictest tests come first: a Perfetto trace may begin as JSON does, with "\n{".
  static const std::array kFormats = {tiovx::import_format(), perfetto::import_format(),
                                      xrt::import_format(), json::import_format()};
  return kFormats;
}

}  // namespace weft
