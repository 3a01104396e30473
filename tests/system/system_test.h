#pragma once

#include <string>

#include "support/shell.h"

namespace weft::test {

class SystemTest : public ShellTest {
 protected:
  /// These ask the machine, and not Weft, so that a fault of ours cannot make a test skip.
  bool has_ftrace() const;
  bool has_perf() const;
  bool has_perfetto() const { return run("perfetto-query").status == 0; }

  /// `script` for a user without privilege, who has `weft` and `threads`.
  std::string as_user(const std::string& script) const;
  /// `script` where tracefs is mounted at ./tracefs, which the rest of the machine does not see.
  static std::string with_tracefs(const std::string& script);

  /// Perfetto's rows for trace.pftrace, like those of `query`.
  std::string perfetto(const std::string& sql) const;
  /// Converts trace.weft, and expects Perfetto to have no trouble with that.
  void convert() const;
};

}  // namespace weft::test
