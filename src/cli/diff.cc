#include <fmt/format.h>

#include "analysis/diff/versions.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/command.h"
#include "import/load.h"

namespace weft {
namespace {

class DiffCommand final : public Command {
 public:
  Help help() const override {
    return {"diff", "Show which recorded versions differ", "weft diff old.weft new.weft"};
  }

  void declare(Options& options) override {
    options.operands("TRACE", "Two recordings: the old one, then the new one", paths_);
  }

  int run() override {
    if (paths_.size() != 2) throw UsageError("give two traces: weft diff OLD NEW");
    const Trace old_trace = load_trace({&paths_[0], 1});
    const Trace new_trace = load_trace({&paths_[1], 1});
    for (const auto& change : diff::compare_versions(old_trace, new_trace)) {
      fmt::print("{}\n", printable(fmt::format("{}: {} -> {}", change.name,
                                               fmt::join(change.old_values, ", "),
                                               fmt::join(change.new_values, ", "))));
    }
    return 0;
  }

 private:
  std::vector<std::string> paths_;
};

}  // namespace

std::unique_ptr<Command> make_diff_command() { return std::make_unique<DiffCommand>(); }

}  // namespace weft
