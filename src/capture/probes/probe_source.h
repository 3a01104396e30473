#pragma once

#include <memory>
#include <vector>

#include "capture/system/system_source.h"

namespace weft {

/// Records the calls of the functions that --per and --probe name: the native ones, or Python's.
class ProbeSource : public SystemSource {
 public:
  /// None if they name none. It may run the command's loader, which no other source should record.
  /// This and `start` throw an Error for a function that cannot be meant, or without permission.
  static std::vector<std::unique_ptr<ProbeSource>> prepare(const SystemContext& context);

  /// Places the probes. It should be polled soon, to take out those that slow a process.
  virtual void start() = 0;
};

}  // namespace weft
