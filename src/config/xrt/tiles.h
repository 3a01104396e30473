// The metric lists of [AIE_trace_settings], which choose tiles and what to record of them.
#pragma once

#include <cstdint>

#include "config/capture_config.h"
#include "config/xrt/ini.h"

namespace weft {

// As in CaptureConfig::stall_kinds.
constexpr uint32_t kMemoryStalls = 1;
constexpr uint32_t kStreamStalls = 2;
constexpr uint32_t kLockStalls = 4;
constexpr uint32_t kAllStalls = kMemoryStalls | kStreamStalls | kLockStalls;

/// Adds rules that decide for every tile, and the stalls that the metric sets ask for.
void select_tiles(Ini& ini, CaptureConfig& config);

}  // namespace weft
