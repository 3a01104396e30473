#pragma once

#include <string>

#include "support/shell.h"

namespace weft::test {

constexpr const char* kLayer = WEFT_LIBRARY_DIR "/weft/libweft-opencl.so";

/// Runs OpenCL programs on PoCL, with and without `weft record`.
class OpenClTest : public ShellTest {
 protected:
  void SetUp() override;

  /// Scripts that run `command`. `recorded` writes trace.weft; `counted` also enqueues.txt.
  static std::string plain(const std::string& command, const std::string& preload = "");
  static std::string recorded(const std::string& command);
  static std::string counted(const std::string& command);
  /// `command`, with Weft's layer over one of the tests' own.
  static std::string over(const std::string& layer, const std::string& command);

  /// Holds the trace against enqueues.txt. The program must enqueue from one thread at a time.
  void expect_a_task_for_each_enqueue() const;
  /// Every task ran once, between its submission and the host's learning of it, with no repair.
  void expect_runs_in_place() const;
};

}  // namespace weft::test
