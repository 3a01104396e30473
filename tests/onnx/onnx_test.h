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
  std::string query_operators(const std::string& sql) const;
  /// A row for each stream: its name, its frames, and how many of those have operators.
  std::string streams() const;
  /// Each operator lies within its frame, and on the thread of that frame's Run, within that.
  void expect_operators_in_runs() const;
  /// How many of the Witness's own scopes lie in its operator's slice, and in the same frame.
  std::string witnessed() const;
};

}  // namespace weft::test
