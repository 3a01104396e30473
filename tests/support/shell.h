// Using Weft as its users do: from a shell, in a folder of the test's own.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <string>
#include <string_view>

/// Skips on a user's machine that lacks something optional. In CI, that is a failure.
#define WEFT_REQUIRE(condition, reason)                     \
  do {                                                      \
    if (!(condition)) {                                     \
      if (std::getenv("CI") != nullptr) FAIL() << (reason); \
      GTEST_SKIP() << (reason);                             \
    }                                                       \
  } while (false)

namespace weft::test {

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
};

class ShellTest : public testing::Test {
 protected:
  ShellTest();
  ~ShellTest() override;

  std::string path(std::string_view name) const;
  std::string read(std::string_view name) const;
  void write(std::string_view name, std::string_view content) const;

  /// Runs a bash script in the folder. The build's programs and tools/ are on its PATH. It
  /// records nothing of the machine, unless it gives --sources or unsets WEFT_OPTIONS.
  /// `await CONDITION` there waits until a command succeeds.
  Outcome run(const std::string& script) const;
  /// The same, for a script in which every command must succeed. Returns its stdout, less the last
  /// newline. Bash overlooks a failure before `&&`, after `!`, in a job or in an argument's
  /// `$(...)`.
  std::string output_of(const std::string& script) const;
  /// The rows of `weft query --csv`, without header and last newline.
  std::string query(const std::string& sql, const std::string& trace = "trace.weft") const;

 private:
  std::string folder_;
  /// Keeps the programs and recorders of different tests apart.
  std::string runtime_folder_ = "/dev/shm/test-of-weft-XXXXXX";
};

/// For EXPECT_TRUE; shows the text when it fails.
testing::AssertionResult contains(std::string_view text, std::string_view part);

}  // namespace weft::test
