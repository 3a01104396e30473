#include "cli/control_commands.h"
#include "cli/dispatch.h"

int main(int argc, char** argv) {
  using namespace weft;
  return dispatch(
      {"weft", "The part of Weft that needs gRPC.", {make_serve_command, make_ctl_command}},
      {argv, static_cast<size_t>(argc)});
}
