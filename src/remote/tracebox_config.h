// The Perfetto config with which Horizon's own tools record.
#pragma once

#include <optional>
#include <string>

#include "config/capture_config.h"
#include "config/config_file.h"
#include "remote/protocol.h"

namespace weft::remote {

/// Sets the job's backend, unless it has one, and its config: the last in `paths`, which are
/// Perfetto configs or UCP's JSON, or else one like the vendor's. Either way the capture lasts for
/// `duration`, or until it is stopped, and has no output yet.
void configure_tracebox(Job& job, std::span<const std::string> paths,
                        std::optional<Duration> duration, std::optional<uint64_t> buffer_bytes);

}  // namespace weft::remote
