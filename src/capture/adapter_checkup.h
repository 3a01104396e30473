#pragma once

#include "capture/adapters.h"
#include "capture/checkup.h"

namespace weft {

/// Whether it is installed, loads, and can get into a program.
Finding check_adapter(const Adapter& adapter);

}  // namespace weft
