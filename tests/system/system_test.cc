#include "system/system_test.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/shell_words.h"
#include "base/text.h"

namespace weft::test {

bool SystemTest::has_ftrace() const {
  return geteuid() == 0 &&
         run("[ $(readlink /proc/self/ns/pid) = 'pid:[4026531836]' ] && " +
             with_tracefs("test -w tracefs/instances -a -d tracefs/events/syscalls"))
                 .status == 0;
}

bool SystemTest::has_perf() const {
  return run("[ $(cat /proc/sys/kernel/perf_event_paranoid) -le 2 ] && "
             "! grep -q 'Seccomp:.2' /proc/self/status")
             .status == 0;
}

std::string SystemTest::as_user(const std::string& script) const {
  if (geteuid() != 0) return script;
  return "mkdir -p bin && cp $(which weft threads) bin && chmod 777 . .. && PATH=$PWD/bin:$PATH "
         "setpriv --reuid 65534 --regid 65534 --clear-groups env -u XDG_RUNTIME_DIR bash -c " +
         shell_quote(script);
}

std::string SystemTest::with_tracefs(const std::string& script) {
  return "mkdir -p tracefs && unshare -m bash -ec " +
         shell_quote("mount -t tracefs tracefs tracefs\n" + script);
}

std::string SystemTest::perfetto(const std::string& sql) const {
  return output_of(
      fmt::format("perfetto-query trace.pftrace {} | tail -n +2 | tr '\\t' ,", shell_quote(sql)));
}

void SystemTest::convert() const {
  output_of("weft convert trace.weft -o trace.pftrace");
  EXPECT_EQ(perfetto("select name from stats where value > 0 and (severity != 'info' or "
                     "name glob '*_errors' or name glob '*_invalid' or name glob 'mis*')"),
            "");
}

}  // namespace weft::test
