#pragma once

#include <string>
#include <vector>

#include "import/format.h"
#include "request/options.h"
#include "trace/trace.h"
#include "trace/window.h"

namespace weft {

/// Besides Weft's own. Each program defines this, since weft-agent must stay small and static.
std::span<const ImportFormat> readable_formats();

/// Throws if `output` is one of the `inputs`, under any name.
void refuse_to_replace(std::span<const std::string> inputs, const std::string& output);

/// `[--from TIME] [--to TIME] [--symbols DIR]...`
class WindowChoice {
 public:
  void declare(Options& options);
  Trace load(std::span<const std::string> paths,
             std::span<const std::string> alignments = {}) const;
  const std::string& as_typed() const { return as_typed_; }
  const std::string& symbols_as_typed() const { return symbols_as_typed_; }

 private:
  Window window_;
  std::string as_typed_;
  std::vector<std::string> symbol_folders_;
  std::string symbols_as_typed_;
};

/// `TRACE... [--from TIME] [--to TIME] [--symbols DIR]... [--align HOW]...`, as every command that
/// reads traces takes them.
class TraceInput {
 public:
  /// The vendors' converters take `-i FILE`.
  enum Naming : uint8_t { kByOperand, kAlsoByOption };

  TraceInput() = default;
  explicit TraceInput(const std::string& path) : paths_{path} {}

  void declare(Options& options, Naming naming = kByOperand);
  /// Prints the reader's warnings.
  Trace load() const;

  const std::vector<std::string>& paths() const { return paths_; }

  // For a command that we suggest; each option has a space before it.
  /// --from and --to.
  const std::string& window_as_typed() const { return window_.as_typed(); }
  /// What any window of the traces needs: --align and --symbols.
  std::string inputs_as_typed() const { return alignments_as_typed_ + window_.symbols_as_typed(); }

 private:
  std::vector<std::string> paths_;
  std::vector<std::string> alignments_;
  std::string alignments_as_typed_;
  WindowChoice window_;
};

}  // namespace weft
