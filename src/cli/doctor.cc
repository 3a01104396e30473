#include <fmt/core.h>

#include "base/text.h"
#include "capture/checkup.h"
#include "cli/command.h"

namespace weft {
namespace {

class DoctorCommand final : public Command {
 public:
  Help help() const override {
    return {"doctor", "Check what this machine lets Weft record, and say how to mend the rest",
            "weft doctor"};
  }

  void declare(Options& /*options*/) override {}

  int run() override {
    bool broken = false;
    for (const auto& [subject, grade, text, fix] : check_machine()) {
      broken = broken || grade == Finding::kBroken;
      const char* verdict = grade == Finding::kFine      ? "ok"
                            : grade == Finding::kLimited ? "limited"
                                                         : "BROKEN";
      fmt::print("{:<8} {}: {}\n", verdict, subject, printable(text));
      if (!fix.empty()) fmt::print("{:<8} fix: {}\n", "", printable(fix));
    }
    return broken ? 1 : 0;
  }
};

}  // namespace

std::unique_ptr<Command> make_doctor_command() { return std::make_unique<DoctorCommand>(); }

}  // namespace weft
