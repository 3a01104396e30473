#pragma once

#include <fmt/core.h>
#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/number.h"
#include "cli/command.h"

namespace weft {

/// `[-p PID | -- COMMAND...]`: the program that a recording is made for.
struct SubjectArguments {
  std::vector<std::string> command;
  std::optional<pid_t> pid;

  void declare(Options& options) {
    options.value("-p,--pid", "PID", "Attach to this running process, in place of a command",
                  [this](const std::string& text) {
                    if (pid) throw UsageError("give it once; the process's children come with it");
                    pid = parse_as<pid_t>(text);
                    if (pid > 0) return;
                    throw UsageError(
                        fmt::format("\"{}\" is no pid; give one number, as pgrep -o prints", text));
                  });
    options.command_line(command);
  }

  void check() const {
    if (pid && !command.empty())
      throw UsageError("-p attaches to a running process, and -- starts one; give one of the two");
  }
};

}  // namespace weft
