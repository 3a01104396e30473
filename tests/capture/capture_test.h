#pragma once

#include <unistd.h>

#include "base/text.h"
#include "support/shell.h"

namespace weft::test {

class CaptureTest : public ShellTest {
 protected:
  /// "FIRST,LAST,COUNT" of the frames that are whole.
  std::string frames(const std::string& trace = "trace.weft") const {
    return query("select min(number), max(number), count(*) from frame where dur is not null",
                 trace);
  }

  /// Every loss and repair.
  std::string flaws(const std::string& trace = "trace.weft") const {
    return query("select reason from loss union all select name from stats", trace);
  }

  std::string files() const { return output_of("echo *.weft*"); }

  void expect_nothing_left() const {
    EXPECT_EQ(output_of("find $WEFT_RUNTIME_DIR -mindepth 1"), "");
  }

  /// Defines `as UID COMMAND...` for a script that runs as root. That user has `weft` and `steps`.
  static std::string with_users(const std::string& script) {
    return "mkdir -p bin; cp $(which weft steps) bin; chmod 777 . ..\n"
           "as() { PATH=$PWD/bin:$PATH setpriv --reuid $1 --regid $1 --clear-groups \"${@:2}\"; "
           "}\n" +
           script;
  }
};

}  // namespace weft::test
