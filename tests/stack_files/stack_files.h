#pragma once

#include <string>

#include "support/shell.h"

namespace weft::test {

/// Its folder has planner.txt: two threads, with four samples on a CPU and one wait.
class StackFiles : public ShellTest {
 protected:
  StackFiles() { output_of("cp " WEFT_SOURCE_DIR "/tests/stack_files/planner.txt ."); }

  /// Writes log.txt. Each of `lines` gets a time and its end.
  void write_log(const std::string& lines) const {
    write("lines", "begin\n" + lines + "end\n");
    output_of("sed 's/.*/weft 1.000000000 & ;/' lines > log.txt");
  }
};

}  // namespace weft::test
