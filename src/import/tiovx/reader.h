// The run-time event logs of TI's TIOVX. docs/import/tiovx.md says what becomes of them.
#pragma once

#include "import/format.h"

namespace weft::tiovx {

ImportFormat import_format();

}  // namespace weft::tiovx
