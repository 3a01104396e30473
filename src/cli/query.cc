#include <unistd.h>

#include <iostream>

#include "base/error.h"
#include "cli/command.h"
#include "cli/sql_shell.h"
#include "request/frame_choice.h"
#include "request/trace_input.h"

namespace weft {
namespace {

class QueryCommand final : public Command {
 public:
  Help help() const override {
    return {"query", "Ask a trace anything in SQL",
            "weft query trace.weft -e 'select name, dur from slice order by dur desc limit 5'"};
  }

  void declare(Options& options) override {
    input_.declare(options);
    frames_.declare(options);
    options.value("-e,--execute", "SQL", "Run this, and not a shell or standard input",
                  [this](const std::string& script) { scripts_.push_back(script); });
    options.flag("--csv", "Print CSV, with a header row", csv_);
    options.flag("--exact", "With --csv: leave text as it is, even if it looks like a formula",
                 exact_);
    options.flag("--json", "Print a JSON array of objects", json_);
  }

  int run() override {
    if (csv_ && json_) throw UsageError("choose one of --csv and --json");
    if (exact_ && !csv_) throw UsageError("--exact is only for --csv");
    const Trace trace = input_.load();
    using enum SqlShell::Format;
    SqlShell shell(trace, frames_.options(),
                   exact_  ? kExactCsv
                   : csv_  ? kCsv
                   : json_ ? kJson
                           : kTable);
    if (!scripts_.empty()) {
      for (const std::string& script : scripts_) shell.run_script(script);
    } else if (isatty(STDIN_FILENO) != 0) {
      shell.run_interactively();
    } else {
      shell.run_saved_script(std::cin);
    }
    return 0;
  }

 private:
  TraceInput input_;
  FrameChoice frames_;
  std::vector<std::string> scripts_;
  bool csv_ = false;
  bool exact_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_query_command() { return std::make_unique<QueryCommand>(); }

}  // namespace weft
