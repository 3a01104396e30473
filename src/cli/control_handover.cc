#include <unistd.h>

#include <string_view>

#include "base/error.h"
#include "capture/adapters.h"
#include "cli/control_commands.h"

namespace weft {
namespace {

class Elsewhere final : public Command {
 public:
  explicit Elsewhere(Help help) : help_(std::move(help)) {}

  Help help() const override { return help_; }
  void declare(Options& /*options*/) override {}
  int run() override { throw UsageError(help_.name + " must be the first word after weft"); }

 private:
  Help help_;
};

}  // namespace

std::unique_ptr<Command> make_serve_command() { return std::make_unique<Elsewhere>(serve_help()); }
std::unique_ptr<Command> make_ctl_command() { return std::make_unique<Elsewhere>(ctl_help()); }

bool hand_over_to_control(std::span<char*> arguments) {
  if (arguments.size() < 2 ||
      (arguments[1] != serve_help().name && arguments[1] != ctl_help().name))
    return true;
  const std::string program = installed_part("weft-control");
  execv(program.c_str(), arguments.data());
  warn(errno == ENOENT ? program + " is missing; build Weft with gRPC installed"
                       : system_error("cannot run " + program).what());
  return false;
}

}  // namespace weft
