#pragma once

#include "import/format.h"

namespace weft::xrt {

ImportFormat import_format();

}  // namespace weft::xrt
