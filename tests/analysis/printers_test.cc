#include <gtest/gtest.h>

#include "analysis/sql_support.h"
#include "trace/trace.h"

namespace weft::test {
namespace {

class Printers : public testing::Test {
 protected:
  std::string print(const std::unique_ptr<sql::ResultSink>& printer, const std::string& script) {
    text_.clear();
    database_.run(script, *printer);
    return text_;
  }
  std::string table(const std::string& sql) { return print(sql::make_table_printer(write_), sql); }
  std::string json(const std::string& sql) { return print(sql::make_json_printer(write_), sql); }
  std::string csv(const std::string& sql) { return csv_of(database_, sql); }

  const Trace trace_{};
  sql::Database database_{trace_};
  std::string text_;
  sql::Write write_ = [this](std::string_view part) { text_ += part; };
};

TEST_F(Printers, TableAlignsNumbersRightAndTextLeft) {
  EXPECT_EQ(table("select '卷积' as name, 5 as n, 'x' as note union all select 'é', 1200.5, null"),
            "name       n  note\n"
            "----  ------  ----\n"
            "卷积       5  x\n"
            "é     1200.5  NULL\n");
}

TEST_F(Printers, TableDoesNotLetTextSteerTheTerminal) {
  EXPECT_EQ(table("select char(27) || '[2J{}' || char(10, 0, 155) as \"a\tb\""),
            "a\\tb\n-------------------\n\\x1b[2J{}\\n\\x00\\x9b\n");
}

TEST_F(Printers, CsvQuotesOnlyWhatItMust) {
  EXPECT_EQ(csv("select 'a,b' as \"x,y\", 'say \"hi\"' as q, 'l1' || char(10) || 'l2' as l,"
                " char(13) as r, '' as e, null as n, 'plain text' as p"),
            "\"x,y\",q,l,r,e,n,p\n\"a,b\",\"say \"\"hi\"\"\",\"l1\nl2\",\"\r\",\"\",,plain text\n");
}

TEST_F(Printers, CsvHoldsNoFormula) {
  const auto safe = [&](const std::string& sql) {
    return print(sql::make_csv_printer(write_, {}), sql);
  };
  EXPECT_EQ(safe("select 'a' || char(10) || '=1' as x"), "x\n\"a\n'=1\"\n");
  EXPECT_EQ(safe("select '=1+1' as \"=a\", '@SUM(1)' as \"@b\", '+1' as \"+c\", '-2' as \"-d\""),
            "'=a,'@b,'+c,'-d\n'=1+1,'@SUM(1),'+1,'-2\n");
  EXPECT_EQ(safe("select char(9) || 'x' a, char(13) || 'x' b, ' =1' c, '=f(1,\"2\")' d, 'x;=1' e"),
            "a,b,c,d,e\n'\tx,\"'\rx\",' =1,\"'=f(1,\"\"2\"\")\",x;'=1\n");
  EXPECT_EQ(safe("select -2 a, -0.5 b, -1e999 c, 'a-b=c' d, ' ' e"),
            "a,b,c,d,e\n-2,-0.5,'-Inf,a-b=c, \n");
}

TEST_F(Printers, CsvOnATerminalShowsControlCharacters) {
  EXPECT_EQ(print(sql::make_csv_printer(write_, {.to_terminal = true}), "select char(27) as c"),
            "c\n\\x1b\n");
}

TEST_F(Printers, NumbersReadBackExactly) {
  EXPECT_EQ(rows_of(database_, "select 0.1 + 0.2, 3.0, 1e300, -1e999, 1 << 63, x'00ff'"),
            "0.30000000000000004,3.0,1e+300,-Inf,-9223372036854775808,x'00ff'");
}

TEST_F(Printers, NoRowsStillGiveAResult) {
  EXPECT_EQ(csv("select slice_out, slice_in from flow"), "slice_out,slice_in\n");
  EXPECT_EQ(table("select slice_out, slice_in from flow"),
            "slice_out  slice_in\n---------  --------\n");
  EXPECT_EQ(json("select slice_out, slice_in from flow"), "[]\n");
}

TEST_F(Printers, JsonIsValidForAnyValue) {
  EXPECT_EQ(json("select 1e999 as a, char(34, 92, 0, 233) as b, cast(x'ff' as text) as c"
                 " union all select 2.0, 7, null"),
            R"([{"a": null, "b": "\"\\\u0000\u00e9", "c": "\ufffd"},)"
            "\n"
            R"( {"a": 2.0, "b": 7, "c": null}])"
            "\n");
}

TEST_F(Printers, JsonKeepsColumnsOfTheSameName) {
  EXPECT_EQ(json("select 1 as a, 2 as a, 3 as a"), "[{\"a\": 1, \"a:1\": 2, \"a:2\": 3}]\n");
}

TEST_F(Printers, RowsAreWrittenBeforeTheQueryEnds) {
  struct Enough {};
  const sql::Write write = [&](std::string_view part) {
    text_ += part;
    if (text_.size() > 1000) throw Enough();
  };
  for (const auto& printer : {sql::make_table_printer(write), sql::make_csv_printer(write, {}),
                              sql::make_json_printer(write)}) {
    EXPECT_THROW(
        print(printer,
              "with recursive n(x) as (values (1) union all select x from n) select x from n"),
        Enough);
  }
}

}  // namespace
}  // namespace weft::test
