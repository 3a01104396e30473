#pragma once

#include "capture/checkup.h"

namespace weft {

/// Whether each adapter is installed, loads, and can get into a program.
Finding check_opencl_adapter();
Finding check_onnx_adapter();

}  // namespace weft
