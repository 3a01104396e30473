#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/output_file.h"
#include "capture/capture_report.h"
#include "config/capture_config.h"

namespace weft {

/// The status of a command that records, when the recording has failed.
constexpr int kCaptureFailed = 125;

/// Runs `command`, and records it and its children into `output`. `complete` is called as soon as
/// the file is, which can be long before the command ends; it may throw. Returns the command's
/// status. Once the command has started, it is never harmed: a failure is printed, the command runs
/// on untraced, and the status is kCaptureFailed. Throws if it could not be started.
int record_command(const CaptureConfig& config, const std::vector<std::string>& command,
                   OutputFile& output,
                   const std::function<void(const CaptureReport&,
                                            const std::vector<std::string>& problems)>& complete);

}  // namespace weft
