#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "import/common/repairs.h"
#include "import/tiovx/log.h"

namespace weft::tiovx {

/// `Repairs` for many files. A program that exports periodically leaves thousands, which can
/// neither all stay open nor each have its own warnings.
class Faults {
 public:
  Faults(std::span<const std::string> paths, TraceBuilder& builder)
      : paths_(paths), builder_(builder) {}

  void note(const Repair& repair, const Place& place, std::string_view detail = {});
  /// Throws if there is a fault and no event was sound.
  void report(bool has_events);

 private:
  struct Fault {
    Repair repair;
    Place place;
    std::string detail;
    int64_t count = 0;
  };

  std::span<const std::string> paths_;
  TraceBuilder& builder_;
  std::map<std::string_view, Fault> faults_;  // by message
};

}  // namespace weft::tiovx
