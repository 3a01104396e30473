#pragma once

#include <string>
#include <vector>

#include "cli/command.h"
#include "import/format.h"
#include "trace/trace.h"
#include "trace/window.h"

namespace weft {

/// Besides Weft's own. Each program defines this, since weft-agent must stay small and static.
std::span<const ImportFormat> readable_formats();

/// Throws if `output` is one of the `inputs`, under any name.
void refuse_to_replace(std::span<const std::string> inputs, const std::string& output);

/// `TRACE... [--from TIME] [--to TIME] [--align HOW]...`, as every command that reads traces takes
/// them.
class TraceInput {
 public:
  /// The vendors' converters take `-i FILE`.
  enum Naming : uint8_t { kByOperand, kAlsoByOption };

  void declare(Options& options, Naming naming = kByOperand);
  /// Prints the reader's warnings.
  Trace load() const;

  const std::vector<std::string>& paths() const { return paths_; }

  /// For a command that we suggest; each option has a space before it.
  const std::string& window_as_typed() const { return window_as_typed_; }

 private:
  std::vector<std::string> paths_;
  std::vector<std::string> alignments_;
  Window window_;
  std::string window_as_typed_;
};

}  // namespace weft
