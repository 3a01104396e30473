#pragma once

#include <optional>
#include <string>

#include "base/units.h"

namespace weft {

/// `[--threshold TIME] [--report-size SIZE]`
struct ReportChoice {
  std::optional<Duration> threshold;
  std::optional<uint64_t> most_bytes;

  /// `value` takes what Options::value does.
  void declare(auto value) {
    value("-t,--threshold", "TIME", "count the runs that take longer (the deadline, or 33.333ms)",
          [this](const std::string& text) { threshold = parse_duration(text); });
    value("--report-size", "SIZE", "summarise what does not fit in this (23M)",
          [this](const std::string& text) { most_bytes = parse_size(text); });
  }
};

}  // namespace weft
