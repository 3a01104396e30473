#include <fmt/core.h>

#include "base/text.h"
#include "base/units.h"
#include "capture/programs/user_folders.h"
#include "capture/recovery.h"
#include "cli/command.h"

namespace weft {
namespace {

class RecoverCommand final : public Command {
 public:
  Help help() const override {
    return {"recover", "Clean up after a recorder that was killed, and save its events",
            "weft recover"};
  }

  void declare(Options& /*options*/) override {}

  int run() override {
    std::vector<std::string> lines = recover();
    if (const size_t removed = sweep_reusable_buffers(); removed != 0) {
      lines.push_back(
          fmt::format("removed {} that had no program", format_count(removed, "dormant buffer")));
    }
    for (const uid_t owner : Ledger::owners_of_abandoned()) {
      lines.push_back("another user's recorder was killed too; run " + recovery_command(owner));
    }
    if (lines.empty()) lines.emplace_back("nothing to recover");
    for (const std::string& line : lines) fmt::print("{}\n", printable(line));
    return 0;
  }
};

}  // namespace

std::unique_ptr<Command> make_recover_command() { return std::make_unique<RecoverCommand>(); }

}  // namespace weft
