#include "request/explain_request.h"

#include "analysis/explain/report/report.h"
#include "analysis/explain/report/what_if_text.h"
#include "base/error.h"
#include "base/shell_words.h"

namespace weft {

void ExplainRequest::declare(Options& options) {
  frames.declare(options);
  options.value(
      "--what-if", "NAME=FACTOR",
      "Predict the frames if a slice, task or thread took FACTOR times as long",
      [this](const std::string& text) { changes.push_back(explain::replay::parse_change(text)); });
  options.flag("--throughput", "Show what limits the rate in full, even if frames are late",
               throughput);
}

ExplainAnswer::ExplainAnswer(const Trace& trace, const ExplainRequest& request)
    : request_(request),
      explanation_(trace, request.frames.options()),
      what_if_(explain::replay::find_what_if(explanation_, request.changes)),
      warnings_(trace.warnings) {
  for (const std::string& limit : list_limits(explanation_)) warn(warnings_.emplace_back(limit));
}

void ExplainAnswer::write_json(std::ostream& out) const {
  explain::write_json(explanation_, warnings_, out, &what_if_);
}

std::string ExplainAnswer::as_text(const TraceInput& input) const {
  std::string traces;
  for (const std::string& path : input.paths()) {
    traces += ' ' + quote_on_one_line(path.starts_with('-') ? "./" + path : path);
  }
  traces += input.inputs_as_typed();
  const explain::Invocation invocation{traces, input.window_as_typed(), request_.frames.as_typed()};
  const std::string text = explain::as_text(explanation_, invocation, request_.throughput);
  return text + describe_what_if(explanation_, what_if_);
}

}  // namespace weft
