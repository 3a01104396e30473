#pragma once

#include <string>

#include "support/shell.h"

namespace weft::test {

/// Its folder has squeezenet.onnx, resnet50.onnx and runtime.so.
class OnnxTest : public ShellTest {
 protected:
  void SetUp() override;

  /// The script that records `command` into trace.weft, with tmp/ for temporary files.
  static std::string recorded(const std::string& command, const std::string& options = "");

  /// `sql` may use the table `op`, of the slices that are operators, with op_type and provider.
  std::string query_operators(const std::string& sql,
                              const std::string& trace = "trace.weft") const;
  /// A row for each stream: its name, its frames, and how many of those have operators.
  std::string streams() const;
  /// How many runs that ended have neither operators nor a row of `loss` around them.
  std::string unaccounted_runs(const std::string& trace = "trace.weft") const;
  /// Each operator lies within its frame, and on the thread of that frame's Run, within that.
  /// Unless they are `in_all` runs, the others are a loss.
  void expect_operators_in_runs(bool in_all = true) const;
  /// How many of the Witness's own scopes lie in its operator's slice, and in the same frame.
  std::string witnessed() const;
};

/// Its tests run with each runtime. The parameter begins the names of the programs.
class OnnxRuntimesTest : public OnnxTest, public testing::WithParamInterface<std::string> {
 protected:
  /// Before 1.25, with one profile for the whole session.
  static bool is_old() { return GetParam() == "old_"; }
  /// `command`, with this runtime's build of its program.
  static std::string program(const std::string& command) { return GetParam() + command; }
};

#define WEFT_FOR_EACH_RUNTIME(suite)                                                       \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::Values("", "old_"), [](const auto& runtime) { \
    return runtime.param.empty() ? "New" : "Old";                                          \
  })

}  // namespace weft::test
