// What a config makes of a core's sites.
#pragma once

#include <string>
#include <vector>

#include "config/device_config.h"
#include "device/region.h"
#include "format/buffer.h"

namespace weft {

/// By id, as in format/region.h.
using Gates = std::vector<uint8_t>;

/// The firmware's defaults, then the rules of `config`, and then those of `announcement`, which are
/// marked if they match.
Gates choose_gates(const device::Catalogue& device, const device::Core& core,
                   const DeviceConfig& config, format::Announcement& announcement);

/// Throws UsageError for a core, event or log source that the device lacks. Returns warnings.
std::vector<std::string> check_device_config(const device::Catalogue& device,
                                             const DeviceConfig& config);

}  // namespace weft
