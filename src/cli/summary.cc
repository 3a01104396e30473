#include <cstdio>

#include "analysis/summary/report.h"
#include "cli/command.h"
#include "request/trace_input.h"

namespace weft {
namespace {

class SummaryCommand final : public Command {
 public:
  Help help() const override {
    return {"summary", "Show frame times, the costliest work, engine use and losses",
            "weft summary trace.weft"};
  }

  void declare(Options& options) override {
    input_.declare(options);
    options.flag("--json", "Print every figure as JSON", json_);
  }

  int run() override {
    const Trace trace = input_.load();
    std::fputs((json_ ? summary_as_json(trace) : summary_as_text(trace)).c_str(), stdout);
    return 0;
  }

 private:
  TraceInput input_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_summary_command() { return std::make_unique<SummaryCommand>(); }

}  // namespace weft
