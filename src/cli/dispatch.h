#pragma once

#include <initializer_list>
#include <memory>
#include <span>

#include "cli/command.h"

namespace weft {

struct Program {
  const char* name;
  const char* purpose;
  std::initializer_list<std::unique_ptr<Command> (*)()> commands;
};

/// Runs the command that the arguments name, prints any error, and returns the exit status.
int dispatch(const Program& program, std::span<char*> arguments);

}  // namespace weft
