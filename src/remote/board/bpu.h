#pragma once

#include <vector>

#include "config/capture_config.h"

namespace weft::remote {

/// What switches BPU trace on for every core of a Horizon board, in order. Throws if it has no BPU.
std::vector<Switch> bpu_trace_switches();

}  // namespace weft::remote
