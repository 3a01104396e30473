// Runs the commands, and compiles the code, that each page of the manual shows.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <sstream>

#include "base/text.h"
#include "manual/pages.h"
#include "remote/remote_test.h"
#include "support/shared_data.h"

namespace weft::test {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> pages() {
  std::vector<std::string> names = {"README.md"};
  for (const fs::path& path : fs::recursive_directory_iterator(WEFT_SOURCE_DIR "/docs")) {
    if (path.extension() == ".md") names.push_back(path.lexically_relative(WEFT_SOURCE_DIR));
  }
  std::ranges::sort(names);
  return names;
}

std::vector<std::string> pages_with(const std::string& language) {
  std::vector<std::string> names = pages();
  std::erase_if(names, [&](const std::string& page) { return blocks(page, language).empty(); });
  return names;
}

/// As GitHub makes them.
std::vector<std::string> anchors_of(const std::string& page) {
  std::vector<std::string> anchors;
  for (const std::string& heading : passages('\n' + text_of(page), "\n#", "\n")) {
    std::string anchor = to_lower(heading.substr(heading.find(' ') + 1));
    std::ranges::replace(anchor, ' ', '-');
    std::erase_if(anchor, [](char c) { return std::isalnum(c) == 0 && c != '-' && c != '_'; });
    anchors.push_back(anchor);
  }
  return anchors;
}

TEST(Manual, LinksLeadSomewhereAndTheReadmeListsEveryPage) {
  for (const std::string& page : pages()) {
    if (fs::path(page).parent_path() == "docs") {
      EXPECT_TRUE(contains(text_of("README.md"), "](" + page + ") |"));
    }
    for (const std::string& link : passages(text_of(page), "](", ")")) {
      if (link.starts_with("https://")) continue;
      const size_t mark = link.find('#');
      const std::string target =
          mark == 0 ? page : (fs::path(page).parent_path() / link.substr(0, mark)).string();
      ASSERT_TRUE(fs::exists(WEFT_SOURCE_DIR "/" + target)) << page << ": " << link;
      if (mark == link.npos) continue;
      EXPECT_EQ(std::ranges::count(anchors_of(target), link.substr(mark + 1)), 1)
          << page << ": " << link;
    }
  }
}

std::string test_name(const testing::TestParamInfo<std::string>& page) {
  std::string name = fs::path(page.param).replace_extension();
  std::ranges::replace_if(name, [](char c) { return std::isalnum(c) == 0; }, '_');
  return name;
}

class Code : public ShellTest, public testing::WithParamInterface<std::string> {};
INSTANTIATE_TEST_SUITE_P(Of, Code, testing::ValuesIn(pages_with("c")), test_name);

TEST_P(Code, Compiles) {
  for (const std::string& block : blocks(GetParam(), "c")) {
    write("shown.c", block.starts_with("#include") ? block
                                                   : "#include \"surroundings.h\"\n"
                                                     "void shown(void) {\n" +
                                                         block + "}\n");
    output_of(
        "cc -c -std=gnu99 -Wall -Wextra -Werror -Wno-unused-variable shown.c -I " WEFT_SOURCE_DIR
        "/include -I " WEFT_SOURCE_DIR "/tests/manual -I " WEFT_SOURCE_DIR "/tests/device");
  }
}

class Queries : public ShellTest, public testing::WithParamInterface<std::string> {};
INSTANTIATE_TEST_SUITE_P(Of, Queries, testing::ValuesIn(pages_with("sql")), test_name);

TEST_P(Queries, Run) {
  for (const std::string& block : blocks(GetParam(), "sql")) {
    write("shown.sql", block);
    EXPECT_NE(output_of("weft query --csv " WEFT_SOURCE_DIR "/tests/data/v1.weft <shown.sql"), "");
  }
}

// A sanitized library needs its runtime.
#ifndef __SANITIZE_ADDRESS__
class Reader : public RemoteTest {
 protected:
  void follow(const std::vector<std::string>& commands) {
    write("app.c", blocks("README.md", "c").front());
    std::string shown;
    for (const std::string& command : commands) shown += command + '\n';
    write("shown", shown);
    output_of("SSHD_DIR=" WEFT_SSHD_DIR " unshare --net --mount " WEFT_SOURCE_DIR
              "/tests/manual/follow " WEFT_BINARY_DIR " shown");
  }
};

bool names_a_vendors_file(const std::string& commands) {
  return std::ranges::any_of(
      std::array{".gz", "_profile.json", "log_", "log.bin", "dsp.bin", "run/", "ucp_",
                 "trace_config.json", "xrt.ini"},
      [&](const char* part) { return commands.find(part) != commands.npos; });
}

class Commands : public Reader, public testing::WithParamInterface<std::string> {};
INSTANTIATE_TEST_SUITE_P(Of, Commands, testing::ValuesIn(pages_with("sh")), test_name);

TEST_P(Commands, Succeed) {
  WEFT_REQUIRE_BOARD();
  const std::vector<std::string> commands = blocks(GetParam(), "sh");
  if (std::ranges::any_of(commands, names_a_vendors_file)) {
    WEFT_REQUIRE_SHARED_DATA();
  }
  follow(commands);
}

/// The code in the last column of a page's tables that has arguments, and names a file.
std::vector<std::string> commands_in_tables(const std::string& page) {
  std::vector<std::string> commands;
  for (const std::string& row : passages(text_of(page), "\n| ", " |\n")) {
    std::istringstream cell(row.substr(row.rfind(" | ")));
    for (std::string code; std::getline(cell, code, '`') && std::getline(cell, code, '`');) {
      if (contains(code, " ") && contains(code, ".")) commands.push_back(code);
    }
  }
  return commands;
}

TEST_F(Reader, FollowsOurStepsBesideTheVendors) {
  WEFT_REQUIRE_BOARD();
  WEFT_REQUIRE_SHARED_DATA();
  follow(commands_in_tables("docs/vendors.md"));
  output_of("test -s ucp_log.txt -a -s thread.json -a -s event_log.html");
}
#endif

}  // namespace
}  // namespace weft::test
