// What each option does.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/capture_config.h"
#include "config/options.h"

namespace weft {

/// Puts options on top of a config that files may have filled.
class OptionEffects {
 public:
  explicit OptionEffects(CaptureConfig config) { draft_.config = std::move(config); }

  void apply(const OptionUse& use);
  /// Settles what depends on several options, whatever their order.
  CaptureConfig finish() &&;

  struct Draft {
    CaptureConfig config;
    std::optional<BufferMode> mode;
    /// The last option that asked for snapshots.
    std::string_view snapshot_option;
    std::optional<Duration> poll_period;
    std::vector<Switch> restores;
    bool has_event_rules = false;
    bool has_engine_rules = false;
  };

 private:
  Draft draft_;
};

/// "--output", of "-o,--output".
std::string_view long_name(const CaptureOption& option);

}  // namespace weft
