#include <cstdio>
#include <iostream>

#include "analysis/explain/explanation.h"
#include "analysis/explain/report/report.h"
#include "analysis/explain/report/what_if_text.h"
#include "base/error.h"
#include "base/shell_words.h"
#include "cli/command.h"
#include "cli/frame_choice.h"
#include "cli/trace_input.h"

namespace weft {
namespace {

class ExplainCommand final : public Command {
 public:
  Help help() const override {
    return {"explain", "Say why frames were late, or what limits their rate",
            "weft explain trace.weft"};
  }

  void declare(Options& options) override {
    input_.declare(options);
    frames_.declare(options);
    options.value("--what-if", "NAME=FACTOR",
                  "Predict the frames if a slice, task or thread took FACTOR times as long",
                  [this](const std::string& text) {
                    changes_.push_back(explain::replay::parse_change(text));
                  });
    options.flag("--throughput", "Show what limits the rate in full, even if frames are late",
                 throughput_);
    options.flag("--json", "Print every late frame, with all its causes, as JSON", json_);
  }

  int run() override {
    const Trace trace = input_.load();
    const explain::Explanation explanation(trace, frames_.options());
    const explain::replay::WhatIf what_if = explain::replay::find_what_if(explanation, changes_);
    std::vector<std::string> warnings = trace.warnings;
    for (const std::string& limit : list_limits(explanation)) warn(warnings.emplace_back(limit));
    if (json_) {
      write_json(explanation, warnings, std::cout, &what_if);
      return 0;
    }
    std::string traces;
    for (const std::string& path : input_.paths()) {
      traces += ' ' + quote_on_one_line(path.starts_with('-') ? "./" + path : path);
    }
    traces += input_.inputs_as_typed();
    const explain::Invocation invocation{traces, input_.window_as_typed(), frames_.as_typed()};
    std::fputs(as_text(explanation, invocation, throughput_).c_str(), stdout);
    std::fputs(describe_what_if(explanation, what_if).c_str(), stdout);
    return 0;
  }

 private:
  TraceInput input_;
  FrameChoice frames_;
  std::vector<explain::replay::Change> changes_;
  bool throughput_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_explain_command() { return std::make_unique<ExplainCommand>(); }

}  // namespace weft
