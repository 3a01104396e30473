#pragma once

#include <memory>

#include "capture/system/system_source.h"

namespace weft {

/// Null if nothing is to be polled. It takes its first sample at once.
std::unique_ptr<SystemSource> start_polling(const SystemContext& context);

}  // namespace weft
