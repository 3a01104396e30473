#pragma once

#include <string>
#include <vector>

#include "cli/command.h"
#include "trace/trace.h"
#include "trace/window.h"

namespace weft {

/// `TRACE... [--from TIME] [--to TIME]`, as every command that reads traces takes them.
class TraceInput {
 public:
  void declare(Options& options);
  /// Prints the reader's warnings.
  Trace load() const;

  const std::vector<std::string>& paths() const { return paths_; }

 private:
  std::vector<std::string> paths_;
  Window window_;
};

}  // namespace weft
