// The settings of each data source that Weft stands in for.
#pragma once

#include <optional>
#include <span>

#include "config/capture_config.h"
#include "config/perfetto/message.h"

namespace weft {

/// `sources` are all the configs named "track_event". A category is on if any of them wants it.
void add_category_rules(std::span<const Message> sources, CaptureConfig& config);

void add_ftrace(const Message& ftrace, CaptureConfig& config);
void add_sys_stats(const Message& stats, CaptureConfig& config);
void add_process_stats(const Message& stats, CaptureConfig& config);

/// A field in kilobytes, as bytes, raised with a warning to what Weft needs. Nothing for 0.
std::optional<uint64_t> buffer_bytes(const Message& message, std::string_view name);

}  // namespace weft
