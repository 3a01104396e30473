#pragma once

#include <string>

#include "support/shell.h"

namespace weft::test {

/// Its scripts have these, and what they start ends with them:
///   start_board FILE KIB CORES [PPM]; tell FILE COMMAND [CORE [NUMBER]]; start_npu FILE
///   [OPTION...]
class DeviceTest : public ShellTest {
 protected:
  static std::string with_devices(const std::string& script) {
    return R"sh(
      trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT
      tell() { echo "${@:2}" >$1.new; mv $1.new $1.do; await "[ ! -e $1.do ]"; }
      export -f tell
      start_board() { board "$@" & tell $1 nothing; }
      start_npu() { npu "${@:2}" $1 2>$1.log & await "grep -qs ready $1.log"; }
    )sh" + script;
  }

  std::string play(const std::string& script) const { return output_of(with_devices(script)); }

  /// Every loss and repair.
  std::string flaws(const std::string& trace = "trace.weft") const {
    return query("select reason from loss union all select name from stats", trace);
  }

  /// "FIRST,LAST,COUNT" of what `count` and `flood` write.
  std::string steps(const std::string& trace = "trace.weft") const {
    return query("select min(int_value), max(int_value), count(*) from args where key = 'i'",
                 trace);
  }

  /// Checks that `trace` has what tour.c does by default, once.
  void expect_tour(const std::string& trace) const {
    EXPECT_EQ(query("select s.name, depth, t.name, incomplete from slice s join task t on t.id = "
                    "task_id order by ts",
                    trace),
              "outer,0,job,0\ninner,1,job,0");
    EXPECT_EQ(
        query("select key, coalesce(int_value, real_value, string_value) from args join slice "
              "using (arg_set_id) where name = 'outer'",
              trace),
        "rows,-3\nlayout,nhwc\ngain,0.5");
    EXPECT_EQ(query("select kind, r.ts < s.ts and s.ts + s.dur < r.ts + r.dur from stall s join "
                    "task_run r using (task_id, track_id)",
                    trace),
              "stream,1");
    EXPECT_EQ(query("select name from instant where category = 'io'", trace), "on\nalways");
    EXPECT_EQ(query("select category, value from counter join track t on t.id = track_id", trace),
              "power,0.75\ntour,0");
    EXPECT_EQ(query("select source, level, message from log where source != 'main'", trace),
              "boot,info,plain\n"
              "boot,warning,-5 4000000000 ffffffff 200 z -5000000000 2.50\n"
              "dma,error,100% text abc   ab 0x10");
  }
};

}  // namespace weft::test
