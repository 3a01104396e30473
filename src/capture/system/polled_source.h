#pragma once

#include <memory>

#include "capture/system/system_source.h"

namespace weft {

/// Null if nothing is to be polled. It takes a sample as it starts, and one as it is destroyed.
std::unique_ptr<SystemSource> start_polling(const SystemContext& context);

}  // namespace weft
