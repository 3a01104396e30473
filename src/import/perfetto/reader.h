#pragma once

#include "import/format.h"

namespace weft::perfetto {

ImportFormat import_format();

}  // namespace weft::perfetto
