#include "cli/control_commands.h"
#include "cli/dispatch.h"
#include "cli/report_format.h"
#include "request/trace_input.h"

std::span<const weft::ImportFormat> weft::readable_formats() { return foreign_formats(); }
std::span<const weft::OutputFormat> weft::more_output_formats() { return report_formats(); }

int main(int argc, char** argv) {
  using namespace weft;
  const std::span arguments(argv, static_cast<size_t>(argc));
  if (!hand_over_to_control(arguments)) return 1;
  return dispatch({"weft",
                   "Weft records programs that use accelerators, and shows where their time goes.",
                   {make_record_command, make_remote_command, make_summary_command,
                    make_explain_command, make_diff_command, make_query_command,
                    make_convert_command, make_open_command, make_serve_command, make_ctl_command,
                    make_list_command, make_recover_command, make_doctor_command}},
                  arguments);
}
