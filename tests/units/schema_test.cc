// What the model declares, held against its names and the manual.
#include <gmock/gmock.h>

#include <set>
#include <sstream>

#include "support/shell.h"
#include "trace/repairs.h"
#include "trace/trace.h"

namespace weft::test {
namespace {

static_assert(!std::is_convertible_v<Duration, Timestamp>);
static_assert(!std::is_convertible_v<Timestamp, Duration>);
static_assert(!std::is_invocable_v<std::plus<>, Timestamp, Timestamp>);

// No code goes by a column's name, but users do.
TEST(Schema, AColumnsNameTellsTheTruthAboutIt) {
  const Trace empty;
  for_each_table(empty, [](std::string_view table, auto, const auto& rows) {
    rows.for_each_column([&](const Column& column, auto) {
      const std::string_view name = column.name;
      SCOPED_TRACE(std::string(table).append(".").append(name));
      const bool is_moment = name == "ts" || name.ends_with("_ts");
      EXPECT_EQ(column.role == Role::kBegin, name == "ts");
      EXPECT_EQ(column.role == Role::kMoment, name.ends_with("_ts"));
      EXPECT_EQ(column.role == Role::kLength, name == "dur");
      EXPECT_EQ(column.role == Role::kCpu, name.ends_with("cpu"));
      EXPECT_EQ(column.unit == Unit::kNanoseconds,
                is_moment || name == "dur" || name.ends_with("_ns"));
    });
  });
}

class Registry : public ShellTest {
 protected:
  /// The words such as `stray_comma` that a command prints in the project's folder.
  std::set<std::string> names_from(const std::string& command) const {
    std::istringstream words(
        output_of("cd " WEFT_SOURCE_DIR "; " + command + " | grep -oE '[a-z0-9]+(_[a-z0-9]+)+'"));
    return {std::istream_iterator<std::string>(words), {}};
  }

  static std::set<std::string> registered() {
    std::set<std::string> names;
    for (const RepairKind& kind : registry::kRepairs) {
      EXPECT_TRUE(names.emplace(kind.name).second) << kind.name << " is there twice";
    }
    return names;
  }
};

TEST_F(Registry, TheManualsTablesListOnlyRepairsThatExist) {
  const auto listed = names_from(
      R"(sed -n '/^| In `stats` |/,/^$/p' docs/*.md docs/import/*.md | cut -d '|' -f 2)");
  EXPECT_GT(listed.size(), 100);
  EXPECT_THAT(listed, testing::IsSubsetOf(registered()));
}

TEST_F(Registry, TheManualExplainsEveryRepair) {
  const auto explained = names_from("grep -rhoE '`[a-z0-9_]+`' docs --include='*.md'");
  for (const std::string& name : registered()) EXPECT_TRUE(explained.contains(name)) << name;
}

TEST_F(Registry, EveryRepairCanBeMade) {
  const auto used = names_from(R"(grep -rhoE '"[a-z0-9_]+"' src --exclude=repairs.h)");
  for (const std::string& name : registered()) EXPECT_TRUE(used.contains(name)) << name;
}

}  // namespace
}  // namespace weft::test
