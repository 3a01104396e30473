// What Weft exports, it reads back as it was.
#include <fmt/core.h>

#include "base/shell_words.h"
#include "base/text.h"
#include "support/shared_data.h"

namespace weft::test {
namespace {

/// A line for each row, with names in place of ids. Processes and threads are left to names, since
/// Perfetto takes only some numbers.
constexpr const char* kDump = R"(
  create temp table arg_list(arg_set_id integer primary key, list);
  insert into arg_list select arg_set_id, group_concat(key || '=' || quote(int_value) || quote(real_value)
    || quote(string_value)) from args group by arg_set_id;
  create temp table place(id integer primary key, place);
  insert into place select id, printf('%s %s %s', kind, device, name) from track;
  create temp view s as select slice.id, printf('%s %d+%d %s %s', place, ts, dur, category, name) as text,
    incomplete, list, frame_id, task_id from slice join place on place.id = track_id left join arg_list using (arg_set_id);
  create temp view i as select instant.id, printf('%s %d %s %s', place, ts, category, name) as text, list
    from instant join place on place.id = track_id left join arg_list using (arg_set_id);
  create temp view f as select id, stream || ' ' || number as text from frame;
  create temp view t as select id, printf('%s %d %d', name, submit_ts, start_ts) as text from task;

  select 'slice', s.text, incomplete, list, f.text, t.text from s
    left join f on f.id = frame_id left join t on t.id = task_id;
  select 'instant', text, list from i;
  select 'args', count(*) from args;
  select 'flow', (select text from s where id = slice_out), (select text from i where id = instant_out),
    (select text from s where id = slice_in), (select text from i where id = instant_in) from flow;
  select 'counter', name, ts, value * 1.0 from counter join track on track.id = track_id;
  select 'log', ts, place, source, level, message from log join place on place.id = track_id;
  select 'frame', stream, number, ts, dur, deadline_ns, status, b.name, e.name from frame
    left join thread b on b.utid = begin_utid left join thread e on e.utid = end_utid;
  select 'frame_scope', ts, dur, place, text from frame_scope join place on place.id = track_id join f on f.id = frame_id;
  select 'task', name, kind, device, create_ts, submit_ts, start_ts, finish_ts, wait_ts, done_ts, release_ts, list,
    (select text from f where id = frame_id), (select name from thread where utid = submit_utid)
    from task left join arg_list using (arg_set_id);
  select 'run', text, ts, dur, device, engine, incomplete from task_run left join t on t.id = task_id;
  select 'dep', a.text, b.text from task_dep join t a on a.id = task_id join t b on b.id = after_task_id;
  select 'task_frame', t.text, f.text from task_frame join t on t.id = task_id join f on f.id = frame_id;
  select 'task_scope', ts, dur, text from task_scope join t on t.id = task_id;
  select 'stall', ts, dur, kind, text from stall left join t on t.id = task_id;
  select 'loss', source, ts, dur, events, reason from loss;
  select 'metadata', name, value from metadata where name not in ('kernel release', 'scheduled threads');
  select 'sched', ts, dur, cpu, name from sched join thread using (utid) where end_state is not null;
)";

class RoundTrip : public ShellTest {
 protected:
  /// Returns how many rows there were.
  int expect_the_same_after(const std::string& input, const std::string& output) const {
    write("dump.sql", kDump);
    const std::string rows = output_of(fmt::format(
        R"(dump() {{ weft query "$1" --csv <dump.sql | LC_ALL=C sort >"$2"; }}
           weft convert {0} -o {1}; dump {0} before; dump {1} after; wc -l <before
           diff before after | head -n 12 | cut -c -400)",
        shell_quote(input), output));
    return std::atoi(rows.c_str());
  }
};

TEST_F(RoundTrip, EverythingThatAProgramCanRecord) {
  output_of("weft record -- tour");
  EXPECT_GT(expect_the_same_after("trace.weft", "t.pftrace"), 70);
  EXPECT_EQ(output_of("weft explain t.pftrace --deadline 1ns | sed -n 1,5p"),
            output_of("weft explain trace.weft --deadline 1ns | sed -n 1,5p"));
}

TEST_F(RoundTrip, OverlapsBackwardArrowsInstantsOfOneTimeAndNestedArguments) {
  write("t.json", R"([
    {"ph":"X","name":"outer","pid":1,"tid":1,"ts":0,"dur":50,"args":{"a":{"b":[1,2.5,"x"]},"weft.x":""}},
    {"ph":"X","name":"across","pid":1,"tid":1,"ts":40,"dur":20},
    {"ph":"X","name":"empty","pid":1,"tid":1,"ts":70,"dur":0},
    {"ph":"X","name":"late","pid":-2,"tid":"two","ts":10,"dur":5},
    {"ph":"s","name":"back","id":1,"pid":-2,"tid":"two","ts":12},
    {"ph":"f","name":"back","id":1,"pid":1,"tid":1,"ts":20,"bp":"e"},
    {"ph":"i","name":"one","pid":1,"tid":1,"ts":80},
    {"ph":"i","name":"two","pid":-2,"tid":"two","ts":80,"args":{"k":1}},
    {"ph":"s","name":"marks","id":2,"pid":-2,"tid":"two","ts":80},
    {"ph":"f","name":"marks","id":2,"pid":1,"tid":1,"ts":80,"bp":"e"},
    {"ph":"b","name":"job","cat":"c","id":1,"pid":1,"tid":1,"ts":1},
    {"ph":"b","name":"job","cat":"c","id":2,"pid":1,"tid":1,"ts":2},
    {"ph":"e","name":"job","cat":"c","id":1,"pid":1,"tid":1,"ts":3},
    {"ph":"B","name":"open","pid":1,"tid":3,"ts":5}])");
  EXPECT_EQ(query("select count(*), count(instant_in) from flow", "t.json"), "2,1");
  expect_the_same_after("t.json", "t.pftrace");
  expect_the_same_after("t.json", "t.txt");
}

class RoundTripOfSamples : public RoundTrip, public testing::WithParamInterface<const char*> {};

TEST_P(RoundTripOfSamples, ThroughPerfetto) {
  WEFT_REQUIRE_SHARED_DATA();
  int rows = 0;
  const std::string inputs =
      output_of(fmt::format("ls -d {}{}", shell_quote(shared_data("")), GetParam())) + '\n';
  for (size_t start = 0, end = 0; (end = inputs.find('\n', start)) != std::string::npos;
       start = end + 1) {
    rows += expect_the_same_after(inputs.substr(start, end - start), "t.pftrace");
  }
  EXPECT_GT(rows, 90);
}

INSTANTIATE_TEST_SUITE_P(Shared, RoundTripOfSamples,
                         testing::Values("traces/*.json*", "traces/*.pftrace", "json-cases/*.json",
                                         "tiovx-synthetic/*.bin", "xrt/*",
                                         "xrt-synthetic/continuation",
                                         "aie/{mlir*/trace*.txt,xdna*/*.bin}"));

}  // namespace
}  // namespace weft::test
