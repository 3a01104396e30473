#include "cli/trace_input.h"

#include "base/error.h"
#include "base/text.h"
#include "import/load.h"

namespace weft {

void TraceInput::declare(Options& options) {
  options.operands("TRACE", "Recordings; several share one timeline", paths_);
  options.value("--from", "TIME", "Read from this long after the start, such as 1.5s",
                [this](const std::string& text) {
                  window_.from = parse_duration(text);
                  window_as_typed_ += " --from " + shell_quote(text);
                });
  options.value("--to", "TIME", "Read up to this long after the start",
                [this](const std::string& text) {
                  window_.to = parse_duration(text);
                  window_as_typed_ += " --to " + shell_quote(text);
                });
}

Trace TraceInput::load() const {
  if (window_.from && window_.to && *window_.from > *window_.to) {
    throw UsageError("--from is later than --to");
  }
  Trace trace = load_trace(paths_, window_);
  for (const std::string& warning : trace.warnings) warn(warning);
  if (window_.from && trace.origin + *window_.from > trace.end) {
    warn("--from is after the end of the trace, which lasts " +
         format_duration(trace.end - trace.origin));
  }
  return trace;
}

}  // namespace weft
