#include "request/trace_input.h"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "base/error.h"
#include "base/shell_words.h"
#include "base/text.h"
#include "import/load.h"
#include "import/stacks/add_symbols.h"

namespace weft {

void refuse_to_replace(std::span<const std::string> inputs, const std::string& output) {
  for (const std::string& input : inputs) {
    if (std::error_code missing; std::filesystem::equivalent(input, output, missing))
      throw UsageError(
          fmt::format("-o {} would replace the trace that is read; name another file", output));
  }
}

void WindowChoice::declare(Options& options) {
  options.value("--from", "TIME", "Read from this long after the start, such as 1.5s",
                [this](const std::string& text) {
                  window_.from = parse_duration(text);
                  as_typed_ += " --from " + shell_quote(text);
                });
  options.value("--to", "TIME", "Read up to this long after the start",
                [this](const std::string& text) {
                  window_.to = parse_duration(text);
                  as_typed_ += " --to " + shell_quote(text);
                });
  options.value("--symbols", "DIR",
                "Name the functions of stripped binaries from the files there; may be repeated",
                [this](const std::string& folder) {
                  symbol_folders_.push_back(folder);
                  symbols_as_typed_ += " --symbols " + quote_on_one_line(folder);
                });
}

Trace WindowChoice::load(std::span<const std::string> paths,
                         std::span<const std::string> alignments) const {
  if (window_.from && window_.to && *window_.from > *window_.to) {
    throw UsageError("--from is later than --to");
  }
  for (const std::string& folder : symbol_folders_) {
    if (access(folder.c_str(), R_OK) == 0) continue;
    throw Error(fmt::format("{}; name a folder with unstripped binaries or debug files",
                            system_error("cannot read --symbols " + folder).what()));
  }
  Trace trace = load_trace(paths, window_, readable_formats(), alignments);
  add_symbols(trace, symbol_folders_);
  if (window_.from && trace.origin + *window_.from > trace.end) {
    warn("--from is after the end of the trace, which lasts " +
         format_duration(trace.end - trace.origin));
  }
  return trace;
}

void TraceInput::declare(Options& options, Naming naming) {
  options.operands("TRACE", "Recordings, or other tracers' files; several share one timeline",
                   paths_, /*required=*/naming == kByOperand);
  if (naming == kAlsoByOption) {
    options.value("-i,--input", "TRACE", "The same as naming it without -i",
                  [this](const std::string& path) { paths_.push_back(path); });
  }
  window_.declare(options);
  options.value("--align", "[TRACE=]HOW",
                "Move a trace that shares no clock: by an offset such as -1.5ms, to the others' "
                "start, or to an event that both have (NAME, or NAME@OTHER_NAME)",
                [this](const std::string& text) {
                  alignments_.push_back(text);
                  alignments_as_typed_ += " --align " + shell_quote(text);
                });
}

Trace TraceInput::load() const {
  if (paths_.empty()) throw UsageError("name a trace to read");
  Trace trace = window_.load(paths_, alignments_);
  for (const std::string& warning : trace.warnings) warn(warning);
  return trace;
}

}  // namespace weft
