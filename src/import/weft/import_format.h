#pragma once

#include "import/format.h"

namespace weft {

/// A .weft file, a program's buffer, or a dump of a device's memory.
ImportFormat recording_format();

}  // namespace weft
