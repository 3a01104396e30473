// Each column of each table comes back from Weft's own export, or the manual says that it does not.
#include <fmt/core.h>

#include <map>
#include <regex>
#include <set>

#include "import/load.h"
#include "perfetto/packets.h"

namespace weft::test::pf {
namespace {

#define SAMPLE WEFT_SOURCE_DIR "/tests/perfetto/every_column.txt"

/// Spells a cell so that it means the same in another trace. Empty for one that is not set.
struct Speller {
  const Trace& trace;

  std::string operator()(StringId text) const { return std::string(trace.strings[text]); }
  std::string operator()(CpuId cpu) const { return cpu ? std::to_string(cpu.index()) : ""; }
  std::string operator()(Timestamp ts) const { return std::to_string(ts.ns()); }
  std::string operator()(ArgSetId set) const {
    std::string keys;
    for (const Arg arg : trace.args_of(set)) keys += (*this)(arg.key);
    return keys;
  }
  template <typename Row>
  std::string operator()(Id<Row> id) const {
    if (!id) return "";
    const Row row = trace.table<Row>()[id];
    if constexpr (Timed<Row>) return (*this)(begin_of(row));
    if constexpr (requires { row.name; }) return "of " + (*this)(row.name);
    return std::to_string(id.index());
  }
  template <typename... Kinds>
  std::string operator()(const std::variant<Kinds...>& value) const {
    return std::visit(*this, value);
  }
  template <typename Cell>
  std::string operator()(const Cell& cell) const {
    if constexpr (std::is_enum_v<Cell>) {
      return std::string(name_of(cell));
    } else if constexpr (std::is_arithmetic_v<Cell>) {
      return cell == 0 ? "" : std::to_string(cell);
    } else {
      return cell ? (*this)(*cell) : "";
    }
  }
};

/// The cells that are set, by "table.column".
using Columns = std::map<std::string, std::multiset<std::string>>;
using Names = std::set<std::string>;

Columns columns_of(const std::string& path) {
  const Trace trace = load_trace(std::vector{path}, {}, foreign_formats());
  Columns columns;
  for_each_table(trace, [&](std::string_view name, auto, const auto& table) {
    table.for_each_column([&](const Column& column, auto cells) {
      auto& spelt = columns[fmt::format("{}.{}", name, column.name)];
      for (const auto& cell : cells) spelt.insert(Speller{trace}(cell));
      spelt.erase("");
    });
  });
  return columns;
}

class OwnExport : public PerfettoTest {
 protected:
  Columns after_export(const std::string& name) const {
    output_of("weft convert " SAMPLE " -o " + name);
    return columns_of(path(name));
  }

  /// What the manual has in code font, in the item of its list that begins with `start`.
  Names in_manual(const std::string& start) const {
    const std::string item = output_of("awk '/^(- |$)/ { on = index($0, \"- " + start +
                                       "\") == 1 } on' " WEFT_SOURCE_DIR "/docs/perfetto.md");
    const std::regex code("`([a-z][a-z_.]*)`");
    return {std::sregex_token_iterator(item.begin(), item.end(), code, 1), {}};
  }
};

TEST_F(OwnExport, HasASampleWithEveryColumnSet) {
  for (const auto& [column, cells] : columns_of(SAMPLE)) {
    EXPECT_FALSE(cells.empty()) << "set " << column << " in a line of " SAMPLE;
  }
}

TEST_F(OwnExport, ToPerfettoKeepsAllButTheColumnsThatTheManualNames) {
  const Columns after = after_export("t.pftrace");
  Names lost;
  for (const auto& [column, cells] : columns_of(SAMPLE)) {
    if (!std::ranges::includes(after.at(column), cells)) lost.insert(column);
  }
  EXPECT_EQ(lost, in_manual("Left out"));
  EXPECT_EQ(rows("select name from slice union all select name from instant"),
            "prepare\nresize\nsoftmax\nready\nshown");
  EXPECT_EQ(rows("select key from args where key like 'weft%'"), "");
}

TEST_F(OwnExport, ToJsonKeepsOnlyTheTablesThatTheManualNames) {
  Names kept;
  for (const auto& [column, cells] : after_export("t.json")) {
    if (!cells.empty()) kept.insert(column.substr(0, column.find('.')));
  }
  EXPECT_EQ(kept, in_manual("From a"));
}

TEST_F(OwnExport, LeavesTheSlicesOfAJsonExportAsTheyAre) {
  output_of("weft convert " SAMPLE " -o t.json && weft convert t.json -o t.pftrace");
  const std::string slices = "select category, name, ts, dur from slice order by 1, 2, 3";
  EXPECT_TRUE(contains(rows(slices), "weft.stall"));
  EXPECT_EQ(rows(slices), query(slices, "t.json"));
}

// An earlier release exported the sample, and wrote the log of what it read back.
TEST_F(OwnExport, OfAnEarlierReleaseReadsAsItDid) {
  output_of("cp " WEFT_SOURCE_DIR
            "/tests/data/export.* . && weft convert export.pftrace -o now.txt");
  EXPECT_EQ(read("now.txt"), read("export.txt"));
}

TEST_F(OwnExport, StaysSlicesWhenSeveralAreJoined) {
  output_of("weft convert " SAMPLE " -o one.pftrace && cat one.pftrace one.pftrace > t.pftrace");
  EXPECT_EQ(rows("select count(*) from slice where category = 'weft.frame'"), "2");
  EXPECT_TRUE(contains(stats(), "export_not_restored,2"));
  EXPECT_TRUE(contains(stats(), "trace_concatenated,1"));
}

}  // namespace
}  // namespace weft::test::pf
