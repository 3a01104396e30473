// The options of a capture, as `weft record` and WEFT_OPTIONS take them.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "config/capture_config.h"

namespace weft {

struct CaptureOption {
  /// Like "-o,--output".
  std::string_view names;
  /// Empty for a flag.
  std::string_view placeholder;
  std::string_view help;
};

std::span<const CaptureOption> capture_options();
/// By any of its names. Throws UsageError.
const CaptureOption& find_capture_option(std::string_view name);

struct OptionUse {
  const CaptureOption* option;
  std::string value;
};

/// Those of WEFT_OPTIONS.
std::vector<OptionUse> inherited_options();

/// The config of `weft record`: WEFT_OPTIONS, and then `uses`. Options win over the files of -c,
/// wherever they stand. Throws UsageError, with the option or the file and line.
CaptureConfig config_from_options(std::span<const OptionUse> uses);

/// The config of a program that captures itself: WEFT_CONFIG, WEFT_OPTIONS and WEFT_OUTPUT, in
/// rising rank; or without the first and last, the HB_UCP_ variables if `heed_ucp`. A non-empty
/// `output`, from weft_start, outranks all. Throws likewise.
CaptureConfig config_from_environment(bool heed_ucp, const std::string& output);

}  // namespace weft
