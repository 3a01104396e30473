// Other tools' configs. docs/configs.md gives the effect of every key.
#pragma once

#include <string>

#include "config/capture_config.h"
#include "config/config_file.h"

namespace weft {

enum class Dialect { kPerfetto, kUcp, kXrt, kQaic };

/// By content. Throws UsageError if there are only comments.
Dialect dialect_of(const ConfigFile& file);

/// Puts the file's settings on top of `config`, and what it ignores into its `warnings`. Throws
/// UsageError, with file and line.
void apply_config_file(const std::string& path, CaptureConfig& config);

/// The Perfetto config that UCP's JSON names; nothing for the system backend.
std::optional<ConfigFile> ucp_trace_config(ConfigFile& file);

void apply_perfetto_config(ConfigFile& file, CaptureConfig& config);
void apply_ucp_config(ConfigFile& file, CaptureConfig& config);
void apply_xrt_ini(ConfigFile& file, CaptureConfig& config);
void apply_qaic_config(ConfigFile& file, CaptureConfig& config);

}  // namespace weft
