#pragma once

#include <memory>

#include "capture/system/system_source.h"

namespace weft {

/// Records the calls of the functions that --per and --probe name, with uprobes.
class ProbeSource : public SystemSource {
 public:
  /// Null if they name none. It may run the command's loader, which no other source should record.
  /// This and `start` throw an Error for a function that cannot be meant, or without permission.
  static std::unique_ptr<ProbeSource> prepare(const SystemContext& context);

  /// Places the probes. It should be polled soon, to take out those that slow a process.
  virtual void start() = 0;
};

}  // namespace weft
