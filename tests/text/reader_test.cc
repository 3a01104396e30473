// Logs as they reach us: saved elsewhere, mixed, cut, filtered or edited.
#include <fcntl.h>
#include <rapidcheck.h>

#include "base/file.h"
#include "export/perfetto/writer.h"
#include "export/text/writer.h"
#include "import/load.h"
#include "support/tour.h"

namespace weft::test {
namespace {

/// A child is named before its parent, and the idle CPU has no thread.
constexpr std::string_view kKernelLog = R"(weft 1.000000000 begin version=1 origin_ts=1.000000000 ;
weft 1.000000000 process id=app/9 ;
weft 1.000000000 process id=sh/7 ;
weft 1.000000000 thread id=app/9/app/9 ;
weft 1.000000000 track id=counter///cpuidle/cpu1 unit=state cpu=1 ;
weft 1.000000000 thread id=sh/7/sh/7 kernel_only=1 ;
weft 1.000000000 process id=app/9 parent_upid=sh/7 ;
weft 1.000000000 thread id=app/9/app/9 start_ts=1.000000001 parent_utid=sh/7/sh/7 ;
weft 1.000000000 sched dur=5 cpu=1 ;
weft 1.000000001 counter track_id=counter///cpuidle/cpu1 value=2 ;
weft 1.000000002 thread_state dur=3 utid=app/9/app/9 state=R waker_utid=sh/7/sh/7 cpu=1 woken_by=thread waker_cpu=0 ;
weft 1.000000005 sched dur=9 cpu=1 utid=app/9/app/9 end_state=S priority=120 ;
weft 1.000000006 interrupt dur=1 cpu=1 kind=soft number=1 name=TIMER ;
weft 1.000000007 kernel_event cpu=1 utid=app/9/app/9 category=block name=block_plug arg/comm="app" ;
weft 1.000000008 loss source="kernel cpu 0" dur=1 reason=kernel_overrun kernel_only=1 ;
weft 1.000000020 end lines=16 ;
)";

class TextReader : public TourTest {
 protected:
  TextReader() { output_of("weft record -o log.txt -- tour"); }

  std::string stats(const std::string& trace) const { return query("select * from stats", trace); }
};

TEST_F(TextReader, ReadsTheLogHoweverItWasSaved) {
  for (const std::string save :
       {R"(sed 's/$/\r/')", R"(tr '\n' '\r')", R"(sed '1s/^/\xef\xbb\xbf/')", "iconv -t UTF-16",
        "sed 's/^/  /; s/$/ /; G'", "head -c -1", "grep -Hn ."}) {
    output_of(save +
              " <log.txt >saved && weft convert saved -o again.txt && cmp log.txt again.txt");
  }
}

TEST_F(TextReader, KeepsTheKernelsTables) {
  write("kernel.txt", kKernelLog);
  output_of("weft convert kernel.txt -o again.txt");
  EXPECT_EQ(read("again.txt"), kKernelLog);
  EXPECT_EQ(query("select cpu, woken_by, waker_utid from thread_state", "kernel.txt"),
            "1,thread,1");
}

TEST_F(TextReader, CountsTheProgramsOwnLines) {
  output_of(R"({ seq 100000; printf 'weft 1.5 says\nno newline'; cat log.txt; } >mixed)");
  EXPECT_EQ(stats("mixed"), "text_line_foreign,100001");
  EXPECT_EQ(query("select * from slice", "mixed"), query("select * from slice", "log.txt"));
}

TEST_F(TextReader, ABadLineAndAnUnknownFieldAreCounted) {
  output_of(
      "sed '/name=report/s/dur=/dur=x/' log.txt >bad; sed '/name=report/s/dur=/x=1 &/' log.txt "
      ">new");
  EXPECT_EQ(stats("bad"), "text_flow_without_slice,1\ntext_line_bad,1");
  EXPECT_EQ(stats("new"), "text_field_unknown,1");
}

TEST_F(TextReader, ALineThatIsCutIsNotMisread) {
  output_of("sed -E '/name=report/{s/(dur=.).*/\\1/; q}' log.txt >cut.txt");
  const Outcome outcome = run("weft query cut.txt -e 'select 1'");
  EXPECT_TRUE(
      contains(outcome.err, "cut.txt:" + output_of("wc -l <cut.txt") + ": the line is cut"));
  EXPECT_EQ(query("select count(*), sum(name = 'report') from slice", "cut.txt"), "7,0");
  EXPECT_EQ(query("select reason from loss", "cut.txt"), "cut");
}

TEST_F(TextReader, FilteredLinesKeepTheirThreadFrameAndTask) {
  output_of("grep im2col log.txt >some");
  EXPECT_EQ(query("select h.name, f.number, f.status, t.name from slice s join track k on k.id = "
                  "s.track_id join thread h using (utid) join frame f on f.id = s.frame_id join "
                  "task t on t.id = s.task_id",
                  "some"),
            "tour,0,incomplete,conv\ntour,1,incomplete,conv");
  EXPECT_EQ(stats("some"),
            "text_frame_without_line,2\ntext_log_without_end,1\ntext_task_without_line,2");
  output_of("grep -v name=load log.txt >most");
  EXPECT_EQ(stats("most"), "text_flow_without_slice,1\ntext_line_missing,1");
}

TEST_F(TextReader, EachKindOfLineIsUsableAlone) {
  write("log.txt", read("log.txt").append(kKernelLog));
  output_of(R"(kinds=$(cut -d ' ' -f 3 log.txt | sort -u)
               for kind in $kinds; do
                 grep -E "^weft [0-9.]+ $kind " log.txt >some
                 weft summary some; weft convert some -o some.pftrace; weft convert some -o 1.txt
               done)");
}

TEST_F(TextReader, LogsJoinEachOtherAndRecordings) {
  output_of("weft record -o b.txt -- tour && weft record -- tour && cat log.txt b.txt >both");
  const std::string sql = "select count(*), count(distinct upid) from task";
  EXPECT_EQ(query(sql, "both"), "8,2");
  EXPECT_EQ(query(sql, "trace.weft b.txt log.txt"), "12,3");
  EXPECT_EQ(stats("both"), "");
}

TEST_F(TextReader, BadLinesAreNamed) {
  const std::string track = " track_id=thread/p/1/t/1 ;";
  const std::pair<std::string, std::string> cases[] = {
      {"slice dur=-1" + track, "dur is \"-1\"; use a whole number from 0"},
      {"slice dur=1 ;", "a slice needs track_id="},
      {"slice track_id=thread/t ;", "track_id is \"t\"; use PROCESS/PID/NAME/TID"},
      {"counter value=1" + track, "a kind of track that can hold a counter"},
      {"log level=loud" + track, "use one of verbose, debug, info, warning, error, fatal"},
      {R"(log message="\q")" + track, "with the escapes"},
      {"slice weft 2.000000000 slice" + track, "use NAME=VALUE"},
      {"splice ;", "use the name of a table"},
      {"begin version=2 ;", "use a newer Weft"},
  };
  for (const auto& [line, part] : cases) {
    write("bad", "\nweft 1.000000000 " + line);
    const Outcome outcome = run("weft summary bad");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_TRUE(contains(outcome.err, "weft: bad:2: "));
    EXPECT_TRUE(contains(outcome.err, part));
  }
}

TEST_F(TextReader, AnEditedLogStillExports) {
  // Without the version, an edit of which is rightly refused.
  write("log.txt", read("log.txt").append(kKernelLog));
  const std::string whole = output_of("sed 's/ version=1//' log.txt");
  const std::string damaged = path("damaged");
  EXPECT_TRUE(rc::check([&] {
    const auto up_to = [](size_t end) {
      return *rc::gen::resize(100, rc::gen::inRange<size_t>(0, end));
    };
    std::string log = whole;
    // From the start of one field to that of another, so that most lines still parse.
    for (int edit = 0; edit < 20; ++edit) {
      const size_t first = log.rfind(' ', 5 + up_to(log.size()));
      log.erase(first, log.find(' ', first + 1 + up_to(20)) - first);
      log.at(up_to(log.size())) = *rc::gen::elementOf(std::string("09/\"\\ =-"));
    }
    write("damaged", log);
    const Trace trace = load_trace({&damaged, 1});
    RC_ASSERT(trace.start <= trace.end);
    const File text = File::open(path("out.txt"), O_WRONLY | O_CREAT | O_TRUNC);
    text::write_trace(trace, text);
    RC_ASSERT(text.size() > 0U);
    const File packets = File::open(path("out.pftrace"), O_WRONLY | O_CREAT | O_TRUNC);
    perfetto::write_trace(trace, {}, packets);
    RC_ASSERT(packets.size() > 0U);
  }));
}

}  // namespace
}  // namespace weft::test
