// `weft serve` and `weft ctl` are a program of their own, weft-control, since loading gRPC would
// slow the start of every other command.
#pragma once

#include <memory>
#include <span>

#include "cli/command.h"

namespace weft {

inline Command::Help serve_help() {
  return {"serve", "Let weft ctl trace devices' firmware, over gRPC",
          "weft serve --device /dev/shm/npu0 --output-dir traces"};
}

inline Command::Help ctl_help() {
  return {"ctl", "Configure, start, stop and read a device's trace, as qaic-trace-ctl does",
          "weft ctl -c trace_config.json -q 0 1 configure"};
}

/// weft-control has the commands themselves, and weft has only their help.
std::unique_ptr<Command> make_serve_command();
std::unique_ptr<Command> make_ctl_command();

/// For weft: becomes weft-control if the arguments are for that. False if that has failed.
bool hand_over_to_control(std::span<char*> arguments);

}  // namespace weft
