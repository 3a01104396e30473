#pragma once

#include "config/capture_config.h"
#include "format/buffer.h"

namespace weft {

/// What the programs are told. Throws UsageError for rules that do not fit.
format::Announcement make_announcement(const CaptureConfig& config, uint32_t order_flags);

}  // namespace weft
