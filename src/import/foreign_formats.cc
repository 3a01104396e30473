// format_list.inc has FORMAT(folder) for each that CMakeLists.txt names.
#include <array>

#include "import/format.h"

namespace weft {

#define FORMAT(folder)          \
  namespace folder {            \
  ImportFormat import_format(); \
  }
#include "format_list.inc"
#undef FORMAT

std::span<const ImportFormat> foreign_formats() {
#define FORMAT(folder) folder::import_format(),
  static const std::array kFormats = {
#include "format_list.inc"
  };
#undef FORMAT
  return kFormats;
}

}  // namespace weft
