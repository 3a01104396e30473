#include <string_view>

#include "cli/attach.h"
#include "cli/dispatch.h"
#include "cli/output_formats.h"
#include "remote/board/session.h"
#include "request/trace_input.h"

std::span<const weft::ImportFormat> weft::readable_formats() { return {}; }
std::span<const weft::OutputFormat> weft::more_output_formats() { return {}; }

int main(int argc, char** argv) {
  using namespace weft;
  const std::span arguments(argv, static_cast<size_t>(argc));
  if (argc > 1 && std::string_view(argv[1]) == "attach") return attach(arguments.subspan(2));
  if (argc == 2 && std::string_view(argv[1]) == "session") return remote::serve_session();
  return dispatch(
      {"weft-agent",
       "The part of Weft that a board needs. libweft runs it for WEFT_OUTPUT.",
       {make_record_command, make_convert_command, make_list_command, make_recover_command}},
      arguments);
}
