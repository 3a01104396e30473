#include "support/shell.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>

#include "base/error.h"
#include "base/file.h"
#include "base/shell_words.h"
#include "base/text.h"

namespace weft::test {

namespace {

constexpr const char* kPrelude = R"(
await() { for _ in $(seq 6000); do eval "$1" && return; sleep 0.01; done; echo "no: $1" >&2; exit 99; }
export -f await
)";

/// For `./dev fuzz`, which takes its seeds from what the tests make.
void keep_as_fixture(const std::string& path) {
  const char* folder = std::getenv("WEFT_KEEP_FIXTURES");
  static int count = 0;
  // A property test writes thousands.
  if (folder == nullptr || (++count > 50 && !std::filesystem::is_directory(path))) return;
  std::error_code ignored;
  std::filesystem::copy(
      path, fmt::format("{}/{}-{}", folder, getpid(), count),
      std::filesystem::copy_options::recursive | std::filesystem::copy_options::skip_symlinks,
      ignored);
}

}  // namespace

ShellTest::ShellTest() : folder_(std::filesystem::temp_directory_path() / "weft-test-XXXXXX") {
  for (std::string* folder : {&folder_, &runtime_folder_}) {
    if (mkdtemp(folder->data()) == nullptr) throw system_error("cannot create " + *folder);
  }
  std::filesystem::create_directory(folder_ + "/work");
  chmod(runtime_folder_.c_str(), 01777);
}

ShellTest::~ShellTest() {
  run("[ -z \"$(ls $WEFT_RUNTIME_DIR)\" ] || weft recover");
  keep_as_fixture(path(""));

  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
  std::filesystem::remove_all(runtime_folder_, ignored);
}

std::string ShellTest::path(std::string_view name) const {
  return fmt::format("{}/work/{}", folder_, name);
}

std::string ShellTest::read(std::string_view name) const {
  return read_small_file(path(name)).value_or("(missing)");
}

void ShellTest::write(std::string_view name, std::string_view content) const {
  File::open(path(name), O_WRONLY | O_CREAT | O_TRUNC).write(content);
  keep_as_fixture(path(name));
}

Outcome ShellTest::run(const std::string& script) const {
  const std::string programs =
      WEFT_BINARY_DIR "/bin:" WEFT_BINARY_DIR "/tests:" WEFT_SOURCE_DIR "/tools";
  const int status = std::system(
      fmt::format("cd {} && WEFT_OPTIONS='--sources none' WEFT_RUNTIME_DIR={} PATH={}:$PATH "
                  "timeout -s KILL 240 bash -c {} </dev/null >../out 2>../err",
                  shell_quote(path("")), runtime_folder_, shell_quote(programs),
                  shell_quote(kPrelude + script))
          .c_str());
  return {WEXITSTATUS(status), read("../out"), read("../err")};
}

std::string ShellTest::output_of(const std::string& script) const {
  Outcome outcome = run("set -eo pipefail; shopt -s inherit_errexit\n" + script);
  EXPECT_EQ(outcome.status, 0) << script << "\n" << outcome.out << outcome.err;
  if (outcome.out.ends_with('\n')) outcome.out.pop_back();
  return outcome.out;
}

std::string ShellTest::query(const std::string& sql, const std::string& trace) const {
  return output_of(
      fmt::format("weft query {} --csv --exact -e {} | tail -n +2", trace, shell_quote(sql)));
}

testing::AssertionResult contains(std::string_view text, std::string_view part) {
  if (text.find(part) != std::string_view::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "no \"" << part << "\" in:\n" << text;
}

}  // namespace weft::test
