#include "capture/system/system_source.h"

namespace weft {

std::vector<std::unique_ptr<SystemSource>> start_system_sources(const SystemContext&) { return {}; }

bool rescue_kernel_events(const SystemContext&) { return false; }

}  // namespace weft
