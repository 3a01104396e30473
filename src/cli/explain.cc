#include <cstdio>
#include <iostream>

#include "cli/command.h"
#include "request/explain_request.h"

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
    request_.declare(options);
    options.flag("--json", "Print every late frame, with all its causes, as JSON", json_);
  }

  int run() override {
    const Trace trace = input_.load();
    const ExplainAnswer answer(trace, request_);
    if (json_) {
      answer.write_json(std::cout);
    } else {
      std::fputs(answer.as_text(input_).c_str(), stdout);
    }
    return 0;
  }

 private:
  TraceInput input_;
  ExplainRequest request_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_explain_command() { return std::make_unique<ExplainCommand>(); }

}  // namespace weft
