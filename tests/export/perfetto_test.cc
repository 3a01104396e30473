#include "export/perfetto_test.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <sstream>
#include <vector>

#include "base/file.h"
#include "base/shell_words.h"
#include "base/text.h"
#include "export/perfetto/writer.h"

namespace weft::test {
namespace {

// The same text from both sides: one line for each event, argument and flow. Text is in hex, so
// that any name stays on its line.
constexpr const char* kContents = R"(
  with event as materialized (
    select s.id, s.arg_set_id, category is 'weft.task_run' as is_run,
           printf('%s %d+%d %s %s', coalesce(t.tid, track.name), ts, dur,
                  hex(category), hex(s.name)) as text
    from slice s join track on track.id = s.track_id
    left join thread_track tt on tt.id = s.track_id left join thread t using (utid)
    where ifnull(category, '') not glob 'weft.*' or category = 'weft.task_run')
  select 'event ' || text from event
  union all
  select printf('arg %s %s=%s', text, hex(substr(key, 7)),
                case value_type when 'int' then int_value when 'real' then printf('%.6f', real_value)
                                else 'x' || hex(string_value) end)
  from event join args using (arg_set_id) where key glob 'debug.*' and key not glob 'debug.weft.*'
  union all
  select printf('flow %s, %s', min(a.text, b.text), max(a.text, b.text))
  from flow join event a on a.id = slice_out join event b on b.id = slice_in
  where not a.is_run and not b.is_run)";

std::string hex(std::string_view text) {
  std::string digits;
  for (const unsigned char byte : text) digits += fmt::format("{:02X}", byte);
  return digits;
}

std::string text_of(const Trace& trace, TrackId track_id, Timestamp ts, Duration dur,
                    std::string_view category, std::string_view name) {
  const Track track = trace.tracks[track_id];
  return fmt::format("{} {}+{} {} {}",
                     track.utid ? std::to_string(*trace.threads[track.utid].tid)
                                : std::string(trace.strings[track.name]),
                     ts - std::min(trace.start, Timestamp()), dur, hex(category), hex(name));
}

std::string text_of(const Trace& trace, const Slice& slice) {
  return text_of(trace, slice.track_id, slice.ts, slice.dur, trace.strings[slice.category],
                 trace.strings[slice.name]);
}

std::string as_perfetto_key(std::string key) {
  std::ranges::replace_if(key, [](char c) { return c == '.' || c == '[' || c == ']'; }, '_');
  return key;
}

std::string text_of(const Trace& trace, const ArgValue& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) return std::to_string(*integer);
  if (const auto* real = std::get_if<double>(&value)) return fmt::format("{:.6f}", *real);
  return "x" + hex(trace.strings[std::get<StringId>(value)]);
}

std::vector<std::string> contents_of(const Trace& trace) {
  std::vector<std::string> lines;
  const auto add = [&](const std::string& event, ArgSetId args) {
    lines.push_back("event " + event);
    for (const Arg arg : trace.args_of(args)) {
      lines.push_back(fmt::format("arg {} {}={}", event,
                                  hex(as_perfetto_key(std::string(trace.strings[arg.key]))),
                                  text_of(trace, arg.value)));
    }
  };
  for (const Slice slice : trace.slices.rows()) add(text_of(trace, slice), slice.arg_set_id);
  for (const Instant instant : trace.instants.rows()) {
    add(text_of(trace, Slice{instant.ts, 0, instant.name, instant.category, instant.track_id}),
        instant.arg_set_id);
  }
  for (const TaskRun run : trace.task_runs.rows()) {
    const Task task = run.task_id ? trace.tasks[run.task_id] : Task();
    add(text_of(trace, run.track_id, run.ts, run.dur, "weft.task_run",
                run.task_id ? trace.strings[task.name] : "task"),
        task.arg_set_id);
  }
  for (const Flow flow : trace.flows.rows()) {
    const std::string out = text_of(trace, trace.slices[flow.slice_out]);
    const std::string in = text_of(trace, trace.slices[flow.slice_in]);
    lines.push_back(fmt::format("flow {}, {}", std::min(out, in), std::max(out, in)));
  }
  return lines;
}

}  // namespace

Sketch::Sketch()
    : process(trace().processes.add({.pid = 10, .name = text("app")})),
      thread(add_thread({process, 11, text("main")})),
      main(track_of(thread)) {}

SliceId Sketch::slice(TrackId track, std::string_view name, int64_t begin_ns, Duration dur) {
  return add(Slice{Timestamp(begin_ns), dur, text(name), text("test"), track});
}

void Sketch::run(TaskId task, TrackId engine, int64_t begin_ns, Duration dur) {
  const Track track = trace().tracks[engine];
  trace().task_runs.add({task, track.device, track.name, Timestamp(begin_ns), dur, engine});
}

// Some ways of dropping events count as mere information.
const std::string PerfettoTest::kImportProblems = R"(
  select 'problem ' || name from stats where value > 0 and (severity != 'info' or name in (
    'track_event_parser_errors', 'track_event_tokenizer_errors', 'interned_data_tokenizer_errors',
    'track_hierarchy_missing_uuid', 'tokenizer_skipped_packets',
    'packet_skipped_seq_needs_incremental_state_invalid',
    'interned_data_skipped_incremental_state_invalid', 'misplaced_end_event'))
  union all select 'problem with the end of ' || name from slice where dur < 0)";

void PerfettoTest::SetUp() {
  const Outcome fetched = run("perfetto-query");
  WEFT_REQUIRE(fetched.status == 0, "cannot get Perfetto's trace processor: " + fetched.err);
}

void PerfettoTest::convert(const Trace& trace) const {
  weft::perfetto::write_trace(trace, {},
                              File::open(path("trace.pftrace"), O_WRONLY | O_CREAT | O_TRUNC));
  std::multiset<std::string> unexpected;
  std::istringstream found(perfetto(kContents + (" union all " + kImportProblems)));
  for (std::string line; std::getline(found, line);) unexpected.insert(line);
  std::vector<std::string> missing;
  for (const std::string& line : contents_of(trace)) {
    if (!unexpected.extract(line)) missing.push_back(line);
  }
  EXPECT_EQ(missing, std::vector<std::string>());
  EXPECT_EQ(unexpected, std::multiset<std::string>());
}

std::string PerfettoTest::perfetto(const std::string& sql) const {
  return output_of(
      fmt::format("perfetto-query trace.pftrace {} | tail -n +2 | tr '\\t' '|'", shell_quote(sql)));
}

}  // namespace weft::test
