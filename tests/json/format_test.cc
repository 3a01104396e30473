#include <fmt/core.h>

#include <algorithm>
#include <random>
#include <set>

#include "import/json/decimal.h"
#include "import/json/reader.h"
#include "import/load.h"
#include "json/json_test.h"
#include "support/recognises.h"

namespace weft::test {
namespace {

using JsonFormat = JsonTest;
using JsonRepairs = JsonTest;

std::string slice(const std::string& name, int ts, const std::string& more = "") {
  return fmt::format(R"({{"name":"{}","ph":"X","pid":1,"tid":1,"ts":{},"dur":1{}}})", name, ts,
                     more);
}

TEST(JsonDecimal, IsExactAndRoundsToNearest) {
  const std::pair<const char*, int64_t> cases[] = {
      {"0", 0},
      {"12", 12'000},
      {"1.5", 1'500},
      {"-1.5", -1'500},
      {"0.0004", 0},
      {"0.0005", 1},
      {"0.9999", 1'000},
      {"1e3", 1'000'000},
      {"2.5E-2", 25},
      {"5e-4", 1},
      {"5e-5", 0},
      {"0e999999999999999999999", 0},
      {".5", 500},
      {"+7.", 7'000},
      {"1.766661234567890123e+15", 1766661234567890123},
      {"1e99", 1LL << 62},
      {"-9223372036854775808", -(1LL << 62)}};
  for (const auto& [text, ns] : cases) EXPECT_EQ(*json::microseconds_to_ns(text), ns) << text;
  for (const char* text : {"", "-", ".", "1e", "1.2.3", "0x10", "NaN", "1 2"}) {
    EXPECT_FALSE(json::microseconds_to_ns(text)) << text;
  }
}

TEST_F(JsonFormat, EveryFormGivesTheSameSlices) {
  const std::string a = slice("a", 1);
  const std::string b = slice("b", 3);
  const std::string forms[] = {
      "[" + a + "," + b + "]",
      "[" + a + ",\n" + b,
      "[" + a + "," + b + ",]",
      "[" + a + "," + b + ",{}]",
      "[" + a + "," + b + std::string(100, '\0'),
      a + "\n" + b + "\n",
      a + ",\r\n" + b + ",\r\n",
      "[" + a + "][" + b + "]",
      "[" + a + ",\n[" + b + ",\n",
      R"({"traceEvents":[)" + a + "]}\n\xef\xbb\xbf" + R"({"x":1,"traceEvents":[)" + b + "]}",
      R"({"a":{"traceEvents":1},"traceEvents" : [ )" + a + " , " + b + R"( ],"z":[)" + a + "]}",
      R"({"big":[")" + std::string(3 << 20, '}') + R"(\"]"],"traceEvents":[)" + a + "," + b + "]}",
  };
  for (const std::string& json : forms) {
    SCOPED_TRACE(json.substr(0, 200));
    given(json);
    EXPECT_EQ(names(), "a b");
  }
}

TEST_F(JsonFormat, IsReadCompressedAndAsUtf16) {
  given("[" + slice("é", 1) + "]");
  output_of("gzip < trace.json > gz; iconv -f utf-8 -t utf-16 trace.json > wide");
  for (const char* file : {"gz", "wide"}) EXPECT_EQ(query("select name from slice", file), "é");
}

TEST_F(JsonFormat, OtherJsonIsNotClaimed) {
  const auto is_claimed = [&](const std::string& json) {
    write("file", json);
    return is_recognised(json::import_format(), path("file"));
  };
  for (const char* json :
       {R"({"schema_version":{"major":"1"},"files":[{"name":"a"}]})", R"([{"component":"sink"}])",
        "{\"level\":\"info\",\"ts\":1}\n{\"level\":\"info\",\"ts\":2}\n", R"([{"ph":7.1}])",
        "[1,2]", "[Debug]\nprofile=true", "[] done", R"({"result":{"traceEvents":[]}})", "{}", " ",
        R"([12:00] sent {"ph":"X"})"}) {
    EXPECT_FALSE(is_claimed(json)) << json;
  }
  for (const char* json : {"[]", " [\n]\n", R"({"traceEvents":[]})"}) {
    given_damaged(json);
    EXPECT_EQ(rows("select count(*) from slice"), "0") << json;
  }
}

TEST_F(JsonFormat, NumbersMayBeQuotedAndIdsAnything) {
  given(R"([{"ph":"X","name":"a","pid":"7","tid":"8","ts":"1712195495519689.047","dur":"2e-3"},
    {"ph":"X","name":"b","pid":7.0,"tid":8,"ts":1712195495519690,"dur":1},
    {"ph":"X","name":"c","pid":"host","tid":-3,"ts":1712195495519691,"dur":1},
    {"ph":"X","name":"d","pid":7,"tid":18446744073709551615,"ts":1712195495519692,"dur":1},
    {"ph":"X","name":"e","tid":null,"ts":1712195495519693,"dur":1},
    {"ph":"M","name":"thread_name","pid":7,"tid":8,"args":{"name":"main"}},
    {"ph":"M","name":"process_labels","pid":7,"args":{"labels":"tab"}}])");
  EXPECT_EQ(rows("select ts, dur from slice limit 1"), "1712195495519689047,2");
  EXPECT_EQ(
      rows("select s.name, pid, p.name, tid, t.name from slice s join track on track.id = "
           "track_id join thread t using (utid) join process p on p.upid = t.upid order by ts"),
      "a,7,tab,8,main\nb,7,tab,8,main\nc,,host,-3,\nd,7,tab,,18446744073709551615\ne,,,,");
}

TEST_F(JsonFormat, ArgumentsAreFlattenedAndThoseOfAnEndWin) {
  given(R"([{"ph":"B","name":"a","ts":1,"args":{"n":1,"a":{"b":[{"c":"\u00e9"},2.5]},"yes":true,
      "none":null,"huge":18446744073709551615,"text":"12"}},{"ph":"E","ts":2,"args":{"n":2}}])");
  EXPECT_EQ(rows("select key, int_value, real_value, string_value from args"),
            "a.b[0].c,,,é\na.b[1],,2.5,\nyes,1,,\nhuge,,,18446744073709551615\ntext,,,12\nn,2,,");
}

TEST_F(JsonFormat, BeginsAndEndsPairByTimeAndName) {
  given(R"([{"ph":"E","ts":9},{"ph":"B","name":"in","ts":2},{"ph":"E","ts":4},
    {"ph":"B","name":"out","ts":1},
    {"ph":"B","name":"x","tid":2,"ts":10},{"ph":"E","tid":2,"ts":12},
    {"ph":"B","name":"y","tid":2,"ts":12},{"ph":"E","tid":2,"ts":12}])");
  EXPECT_EQ(rows("select name, dur, depth from slice where name != 'y'"),
            "out,8000,0\nin,2000,1\nx,2000,0");
  EXPECT_EQ(rows("select dur from slice where name = 'y'"), "0");
}

TEST_F(JsonFormat, TwinsWrittenInnerFirstKeepTheirArguments) {
  given(R"([{"ph":"b","name":"Source","id":0,"ts":1,"args":{"file":"inner"}},
    {"ph":"e","name":"Source","id":0,"ts":2},
    {"ph":"b","name":"Source","id":0,"ts":1,"args":{"file":"outer"}},
    {"ph":"e","name":"Source","id":0,"ts":5}])");
  EXPECT_EQ(rows("select extract_arg(arg_set_id, 'file'), dur from slice"),
            "outer,4000\ninner,1000");
}

TEST_F(JsonFormat, AsyncEventsNestByIdAndShareTracks) {
  given(R"([{"ph":"b","name":"get","id":"a","pid":1,"tid":1,"ts":0},
    {"ph":"b","name":"get","id":"b","pid":1,"ts":1},{"ph":"b","name":"dns","id":"a","pid":1,"ts":2},
    {"ph":"n","name":"hit","id":"a","pid":1,"ts":3},{"ph":"e","name":"dns","id":"a","pid":1,"ts":4},
    {"ph":"e","name":"get","id":"a","pid":1,"tid":2,"ts":5},{"ph":"e","id":"b","pid":1,"ts":9},
    {"ph":"S","name":"get","id":"c","pid":1,"ts":6},{"ph":"T","name":"get","id":"c","pid":1,"ts":7},
    {"ph":"F","name":"get","id":"c","pid":1,"ts":8},
    {"ph":"b","name":"ipc","id2":{"global":"1"},"pid":1,"ts":10},
    {"ph":"e","name":"ipc","id2":{"global":"1"},"pid":2,"ts":12}])");
  EXPECT_EQ(rows("select name, dur / 1000, depth, track_id from slice"),
            "get,5,0,0\nget,8,0,1\ndns,2,1,0\nget,2,0,0\nipc,2,0,2");
  EXPECT_EQ(rows("select name, kind, upid from track"), "get,async,0\nget,async,0\nipc,async,");
  EXPECT_EQ(rows("select name, track_id from instant"), "hit,0\nget,0");
}

TEST_F(JsonFormat, InstantsHaveScopesAndCountersATrackEachKey) {
  given(
      R"([{"ph":"i","name":"t","pid":1,"tid":1,"ts":1},{"ph":"I","s":"p","name":"p","pid":1,"ts":2},
    {"ph":"R","s":"g","name":"g","pid":1,"ts":3},{"ph":"O","name":"snapshot","ts":3},{"ph":"v"},
    {"ph":"C","name":"heap","pid":1,"ts":4,"args":{"used":9007199254740993,"free":"1.5"}},
    {"ph":"C","name":"heap","id":2,"pid":1,"ts":5,"args":{"used":3}}])");
  EXPECT_EQ(rows("select i.name, kind, upid from instant i join track t on t.id = track_id"),
            "t,thread,0\np,async,0\ng,async,");
  EXPECT_EQ(rows("select name, value from counter join track on id = track_id"),
            "heap used,9007199254740993\nheap free,1.5\nheap[2] used,3");
  EXPECT_EQ(stats(), "phase_not_read,2");
}

TEST_F(JsonFormat, TextsThatBeginAlikeStayApart) {
  std::string json = "[";
  for (int round = 0, ts = 0; round < 2; ++round) {
    for (size_t size = 1; size <= 100; ++size) {
      const std::string stem(size - 1, 'a');
      for (const char* end : {"a", "b", "a\\u0000"}) json += slice(stem + end, ++ts) + ",";
    }
  }
  const Trace trace = load(json);
  const auto names = trace.slices.column<&Slice::name>();
  EXPECT_EQ(std::set(names.begin(), names.end()).size(), 300);
  EXPECT_TRUE(std::ranges::equal(names.first(300), names.subspan(300)));
}

class JsonFlows : public JsonTest {
 protected:
  /// Among slices a to d, which begin at 10, 20, 30 and 40 and last 1.
  std::string arrows(const std::string& events) {
    given("[" + slice("a", 10) + "," + slice("b", 20) + "," + slice("c", 30) + "," +
          slice("d", 40) + "," + events + "]");
    return rows(
        "select group_concat(arrow, ' ') from (select o.name || i.name arrow from flow join slice o"
        " on o.id = slice_out join slice i on i.id = slice_in order by 1)");
  }
  static std::string step(char phase, double ts, const std::string& more = R"("id":1,"bp":"e")") {
    return fmt::format(R"({{"ph":"{}","pid":1,"tid":1,"ts":{},{}}} )", phase, ts, more);
  }
};

TEST_F(JsonFlows, StepsBindAroundAndEndsToTheNextUnlessTold) {
  EXPECT_EQ(arrows(step('f', 30.5, R"("id":1)") + "," + step('s', 10.5) + "," + step('t', 20)),
            "ab bd");
  EXPECT_EQ(arrows(step('s', 10) + "," + step('f', 30.5)), "ac");
  EXPECT_EQ(arrows(step('s', 10) + "," + step('f', 20) + "," + step('f', 30)), "ab ac");
  EXPECT_EQ(arrows(step('s', 20) + "," + step('f', 10)), "ba");
  EXPECT_EQ(stats(), "flow_ends_before_start,1");
  EXPECT_EQ(arrows(step('s', 10) + "," + step('f', 10.5)), "");
  EXPECT_EQ(stats(), "flow_within_slice,1");
}

TEST_F(JsonFlows, ANewStartOpensANewFlow) {
  EXPECT_EQ(arrows(step('s', 10) + "," + step('f', 20) + "," + step('s', 30) + "," + step('f', 40)),
            "ab cd");
  EXPECT_EQ(arrows(step('f', 10) + "," + step('s', 20) + "," + step('s', 25) + "," + step('f', 40)),
            "");
  EXPECT_EQ(stats(), "flow_point_outside_slice,1\nflow_without_end,1\nflow_without_start,1");
}

TEST_F(JsonFlows, IdsAreTextWithinTheirCategoryScopeAndName) {
  for (const auto& [one, other] : {std::pair(R"("id":"x1")", R"("id":"y1")"),
                                   {R"("id":1,"cat":"x")", R"("id":1,"cat":"y")"},
                                   {R"("id2":{"local":1},"scope":"x")", R"("id2":{"local":1})"},
                                   {R"("id":1,"name":"x")", R"("id":1,"name":"y")"}}) {
    EXPECT_EQ(arrows(step('s', 10, one) + "," + step('s', 20, other) + "," + step('f', 30, one) +
                     "," + step('f', 40, other)),
              "ac bd")
        << one;
  }
  EXPECT_EQ(arrows(step('s', 10, R"("id":1,"name":"send")") + "," +
                   step('f', 20, R"("id":1,"name":"take")")),
            "ab");
}

TEST_F(JsonFlows, BindIdJoinsSlicesAndInstants) {
  EXPECT_EQ(arrows(slice("x", 50, R"(,"bind_id":"0x1f","flow_out":true)") + "," +
                   slice("y", 60, R"(,"bind_id":"0x1f","flow_in":true,"flow_out":true)") + "," +
                   step('i', 70, R"("bind_id":"0x1f","flow_in":true,"flow_out":false)")),
            "xy");
  EXPECT_EQ(rows("select trace_id, instant_in from flow"), "31,\n31,0");
}

TEST_F(JsonFormat, MembersGiveMetadataAndTheTimeBase) {
  const auto base_of = [&](const std::string& member) {
    given(R"({"traceEvents":[)" + slice("a", 5) + "]," + member + "}");
    EXPECT_EQ(rows("select ts from slice"), "5000");
    return load_trace(std::vector{path("trace.json")}, {}, foreign_formats()).time_base;
  };
  constexpr SystemClock kDate = SystemClock::kRealtime;
  EXPECT_EQ(*base_of(R"("baseTimeNanoseconds":1700000000000000001)")[kDate], 1700000000000000001);
  EXPECT_EQ(*base_of(R"("beginningOfTime":1700000000000001)")[kDate], 1700000000000001000);
  EXPECT_EQ(*base_of(R"("otherData":{"profile_start_ts":1700000000001})")[kDate],
            1700000000001000000);
  EXPECT_EQ(*base_of(R"("viztracer_metadata":{"baseTimeNanoseconds":17})")[kDate], 17);
  EXPECT_EQ(
      *base_of(R"("metadata":{"clock-domain":"LINUX_CLOCK_MONOTONIC"})")[SystemClock::kMonotonic],
      0);
  EXPECT_FALSE(
      base_of(R"("displayTimeUnit":"ns","otherData":{"v":2},"job":{"rank":3,"all":[1]})")[kDate]);
  EXPECT_EQ(rows("select name, value from metadata"), "displayTimeUnit,ns\nv,2\njob.rank,3");
}

TEST_F(JsonRepairs, StringsAreMended) {
  given_damaged("[" + slice(R"(C:\Users\torch\nn)", 1) + "," + slice("tab\there", 3) + "," +
                slice(R"(\ud83d\ude00\ud83d!\udc00)", 5, R"(,"args":{,"a":None,})") + "]");
  EXPECT_EQ(names(), "C:\\Users\\torch\\nn tab\there 😀\uFFFD!\uFFFD");
  EXPECT_EQ(stats(),
            "invalid_escape,1\nlone_surrogate,2\nraw_control_character,1\nstray_comma,2\n"
            "unquoted_text,1");
}

TEST_F(JsonRepairs, OneBadEventCostsOnlyItself) {
  for (const std::string& bad :
       {slice(R"(odd " quote)", 2),
        slice(R"(a"b"c)", 2, R"(,"args":{"list":[{"name":1},{"name":2}]})"),
        std::string(R"({"name":"lost brace","ph":"X","ts":2,"args":{"a":1})"),
        std::string(R"({"name":"cu)"), std::string(R"({"ph":"X","args":{"a":[1,2)"),
        std::string(R"({"name":"no phase","ts":2})"), std::string(R"({"ph":"X","dur":2})"),
        std::string(R"({"ph":"X","ts":"soon"})"), std::string(R"({"ph":"X","ts":2,"a":"b":1})"),
        std::string(R"({"ph":"X","ts":})"), std::string("null"), std::string("stray log line")}) {
    SCOPED_TRACE(bad);
    given_damaged(R"({"traceEvents":[)" + slice("a", 1) + "," + bad + "," + slice("b", 3) + "," +
                  slice("c", 5) + R"(],"last":1})");
    EXPECT_EQ(rows("select group_concat(name, ' ') from slice; select name from metadata;"
                   "select * from stats"),
              "a b c\n\nname\nlast\n\nname,value\nmalformed_event,1");
  }
}

TEST_F(JsonRepairs, MembersAroundDamageAreRead) {
  given_damaged(R"({"host":"a"b","traceEvents":[)" + slice("a", 1) + "," + slice("x\"", 3) +
                R"(],"systemTraceEvents":"# tracer: nop","last":1})");
  EXPECT_EQ(names(), "a");
  EXPECT_EQ(stats(), "malformed_event,1\nmalformed_member,1\nsystem_trace_not_read,1");
  EXPECT_EQ(rows("select value from metadata where name = 'last'"), "1");
}

TEST_F(JsonRepairs, OnlyNumbersAreSamples) {
  given_damaged(R"([{"ph":"C","name":"c","ts":1,"args":{"a":"many","b":inf,"c":true,"d":2}}])");
  EXPECT_EQ(rows("select value from counter"), "2");
  EXPECT_EQ(stats(), "counter_not_a_number,3");
}

TEST_F(JsonRepairs, JoinedTracesMayCountFromDifferentTimes) {
  given_damaged(R"({"baseTimeNanoseconds":1,"traceEvents":[)" + slice("a", 1) +
                R"(]}{"baseTimeNanoseconds":2,"traceEvents":[)" + slice("b", 3) + "]}");
  EXPECT_EQ(rows("select ts from slice"), "1000\n3000");
  EXPECT_EQ(stats(), "time_bases_differ,1");
}

TEST_F(JsonRepairs, ASliceWithoutDurationLastsToTheEnd) {
  given_damaged(R"([{"ph":"X","name":"open","ts":1},)" + slice("a", 6) + "]");
  EXPECT_EQ(rows("select name, dur, incomplete from slice"), "open,6000,1\na,1000,0");
}

TEST_F(JsonRepairs, EventsWithoutTimeDoNotSetTheRange) {
  given_damaged(R"([{"ph":"X","name":"lost","ts":0,"dur":0},
                    {"ph":"X","name":"real","ts":1700000000000000,"dur":5}])");
  EXPECT_EQ(stats(), "event_without_time,1");
  EXPECT_EQ(rows("select end_ts - start_ts from trace_bounds"), "5000");
  EXPECT_EQ(rows("select name from slice where extract_arg(arg_set_id, 'inferred')"), "lost");
  given(R"([{"ph":"i","name":"start","ts":0},)" + slice("a", 1'000'000) + "]");
  EXPECT_EQ(rows("select start_ts from trace_bounds"), "0");
}

TEST_F(JsonRepairs, EventsBeyondALimitAreRefusedByName) {
  const auto nested = [](size_t depth) {
    return slice("x", 2, R"(,"args":)" + std::string(depth, '[') + "1" + std::string(depth, ']'));
  };
  for (const auto& [event, limit] :
       {std::pair(nested(129), "nesting"),
        {nested(100'000), "nesting"},
        {slice(std::string(17 << 20, 'x'), 2), "16 MiB"},
        {slice("x", 2, R"(,"args":{")" + std::string(5000, 'k') + R"(":1})"), "4 KiB"},
        {R"({"ph":"X","ts":4e15,"dur":4e15})", "microseconds"}}) {
    given_damaged("[" + slice("a", 1) + "," + event + "," + slice("b", 3) + "]");
    EXPECT_EQ(names(), "a b");
    EXPECT_EQ(stats(), "event_beyond_limit,1");
    EXPECT_TRUE(contains(warnings(), limit));
  }
  given("[" + nested(128) + "]");
  given_damaged("[" + nested(129) + "]");
  EXPECT_EQ(run("weft summary trace.json").status, 1);
}

/// Over several batches, and full of what looks like the end of an event.
std::string tricky_trace(int events, std::vector<size_t>& ends) {
  std::string json = R"({"traceEvents":[)";
  for (int i = 0; i < events; ++i) {
    json +=
        slice(i % 3 == 0 ? "},{" : R"(a\"},{\"ph)", 2 * i, R"(,"args":{"l":[{"a":1},{"b":"]}"}]})");
    ends.push_back(json.size());
    json += i % 7 == 0 ? ",\n" : ",";
  }
  return json + "{}]}";
}

TEST_F(JsonRepairs, ACutFileKeepsExactlyItsWholeEvents) {
  std::vector<size_t> ends;
  const std::string json = tricky_trace(3000, ends);
  std::mt19937 random(1);
  for (int round = 0; round < 150; ++round) {
    const size_t size =
        round < 100 ? ends[0] + round : ends[0] + random() % (json.size() - ends[0]);
    const Trace trace = load(json.substr(0, size));
    ASSERT_EQ(trace.slices.size(), std::ranges::upper_bound(ends, size) - ends.begin()) << size;
    ASSERT_EQ(trace.args.size(), 2 * trace.slices.size()) << size;
    ASSERT_EQ(trace.warnings.size(), 1) << size;
    ASSERT_TRUE(contains(trace.warnings[0], "cut short")) << size;
  }
}

TEST_F(JsonRepairs, AnyNumberOfThreadsFindsTheSameEventsAndFaults) {
  // Threads begin after 4 MiB without a fault, so each fault has 5 MiB before it.
  constexpr int kRun = 60'000;
  std::string json = R"({"traceEvents":[)";
  int events = 0;
  const auto add_run = [&] {
    for (int i = 0; i < kRun; ++i, ++events) {
      json += slice(fmt::format("}},{{{}", events % 5000), 2 * events,
                    fmt::format(R"(,"args":{{"n":{},"l":[{{"a":1}},{{"b":"]}}"}}]}})", events));
      json += i % 7 == 0 ? ",\n" : ",";
    }
    return json.size();
  };
  const size_t malformed = add_run();
  json += slice(R"(odd " quote)", 1) + ",";
  add_run();
  // No batch can be cut within this, as each of its arguments looks like an event.
  json += R"({"ph":"i","ts":1,"args":[)";
  for (int i = 0; i < 30'000; ++i) json += R"({"ph":"X"},)";
  json += "0]},";
  const size_t cut = add_run();
  write("trace.json", json + R"({"ph":"X","na)");
  output_of("gzip -1 < trace.json > packed");

  const auto read_by = [&](int threads, const char* file) {
    return run(fmt::format(
        "WEFT_THREADS={} weft query {} --csv -e \"select count(*), sum(name = '}},{{' || (id % "
        "5000)"
        " and ts = 2000 * id and extract_arg(arg_set_id, 'n') = id), (select count(*) from args) "
        "from slice\" | tail -1",
        threads, file));
  };
  const std::string counts = fmt::format("{0},{0},{1}\n", events, 3 * events + 30'001);
  for (const int threads : {1, 2, 7}) {
    const Outcome outcome = read_by(threads, "trace.json");
    EXPECT_EQ(outcome.out, counts) << threads;
    EXPECT_TRUE(
        contains(outcome.err, fmt::format("byte {}: skipped a malformed event\n", malformed)));
    EXPECT_TRUE(contains(outcome.err, fmt::format("byte {}: the file is cut short", cut)));
  }
  EXPECT_EQ(read_by(3, "packed").out, counts);
}

TEST_F(JsonRepairs, AFileMayEndAnywhereInAnEventThatHasLostItsBrace) {
  const std::string list = R"({"traceEvents":[{"name":"a","ph":"X","ts":0,"dur":1}],)";
  const std::string rest = R"("name":"b","ph":"X","ts":2)";
  for (size_t size = 0; size <= rest.size(); ++size) {
    const Trace trace = load(list + rest.substr(0, size));
    ASSERT_EQ(trace.slices.size(), 1) << size;
    ASSERT_TRUE(std::ranges::any_of(trace.warnings, [](const std::string& text) {
      return text.find("cut short") != text.npos;
    })) << size;
  }
}

TEST_F(JsonRepairs, AChangedByteCostsAtMostTwoEvents) {
  std::vector<size_t> ends;
  const std::string whole = tricky_trace(40, ends);
  constexpr std::string_view kBytes("{}[]\",:\\ \n-e.9\xff\0", 16);
  std::mt19937 random(2);
  for (int round = 0; round < 3000; ++round) {
    std::string json = whole;
    const size_t at = ends[0] + random() % (json.size() - ends[0]);
    json[at] = kBytes[random() % kBytes.size()];
    const Trace trace = load(json);
    ASSERT_GE(trace.slices.size(), ends.size() - 2) << json.substr(at - 60, 120);
    ASSERT_TRUE(trace.slices.size() == ends.size() || !trace.warnings.empty() ||
                !trace.stats.empty())
        << json.substr(at - 60, 120);
  }
}

}  // namespace
}  // namespace weft::test
