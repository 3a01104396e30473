#include "cli/dispatch.h"

int main(int argc, char** argv) {
  using namespace weft;
  return dispatch({"weft",
                   "Weft records programs that use accelerators, and shows where their time goes.",
                   {make_record_command, make_summary_command, make_explain_command,
                    make_diff_command, make_query_command, make_convert_command, make_list_command,
                    make_recover_command, make_doctor_command}},
                  {argv, static_cast<size_t>(argc)});
}
