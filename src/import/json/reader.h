#pragma once

#include "import/format.h"

namespace weft::json {

ImportFormat import_format();

}  // namespace weft::json
