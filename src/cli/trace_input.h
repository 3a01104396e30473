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

  /// For a command that we suggest; each option has a space before it.
  const std::string& window_as_typed() const { return window_as_typed_; }

 private:
  std::vector<std::string> paths_;
  Window window_;
  std::string window_as_typed_;
};

}  // namespace weft
