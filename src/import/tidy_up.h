#pragma once

#include <string>

#include "trace/builder.h"

namespace weft {

/// Also mends what other tracers' files have, and no analysis expects.
class TidyingBuilder : public TraceBuilder {
 public:
  /// `path` is for warnings.
  Trace finish_untidy(const std::string& path) &&;

 private:
  /// Copies a set of arguments that several rows share, and drops one that none has.
  void give_rows_own_args();
};

}  // namespace weft
