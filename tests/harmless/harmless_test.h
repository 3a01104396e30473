#pragma once

#include <fmt/core.h>
#include <unistd.h>

#include "base/shell_words.h"
#include "support/shell.h"

namespace weft::test {

class HarmlessTest : public ShellTest {
 protected:
  /// Runs `script` twice: plain, and then with `$record` as `recorder` and `$program` traced. The
  /// program must print and return the same. Returns what Weft said.
  std::string compare(const std::string& script, const std::string& expected,
                      const std::string& recorder = "weft record --") const {
    const Outcome plain = run("export record= program=ordinary_plain\n" + script);
    const Outcome traced =
        run(fmt::format("export record={} program=ordinary\n{}", shell_quote(recorder), script));
    EXPECT_EQ(plain.out, expected) << plain.err;
    EXPECT_EQ(plain.status, 0);
    EXPECT_EQ(traced.out, plain.out) << recorder << ": " << traced.err;
    EXPECT_EQ(traced.status, plain.status) << recorder << ": " << traced.err;
    return traced.err;
  }

  /// "KEPT,LOST"
  std::string scopes() const {
    return query(
        "select count(*), (select ifnull(sum(events), 0) from loss) from slice where name = "
        "'work'");
  }
  std::string scopes_accounted_for() const {
    return query("select count(*) + (select ifnull(sum(events), 0) from loss) from slice");
  }

  /// Runs `script` in a mount namespace of its own, with a /dev/shm of that size.
  static std::string with_shared_memory(const std::string& size, const std::string& script) {
    return "unshare -rm env -u WEFT_RUNTIME_DIR bash -c " +
           shell_quote(
               fmt::format("mount -t tmpfs -o size={} tmpfs /dev/shm && {{ {}\n}}", size, script));
  }
  bool can_mount() const { return run(with_shared_memory("1M", "true")).status == 0; }
};

constexpr const char* kNoMount = "needs a mount namespace: run as root, or allow user namespaces";

}  // namespace weft::test
