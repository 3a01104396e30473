// Whatever figure two outputs both give, they must give alike, on every sample.
#include <fmt/core.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <map>
#include <set>
#include <sstream>

#include "analysis/diff/diff.h"
#include "analysis/explain/report/report.h"
#include "analysis/sql_support.h"
#include "analysis/summary/report.h"
#include "import/load.h"
#include "report/run.h"
#include "support/shared_data.h"
#include "trace/query/watched.h"

namespace weft::test {
namespace {

using Tree = nlohmann::json;

/// By what they are of and their key in the summary, as in "slice|dnn|conv|total_ns".
struct Figures : std::map<std::string, double> {
  /// Rows that share a name add up.
  void add(const std::string& subject, std::string_view key, const Tree& value) {
    if (!value.is_null()) (*this)[fmt::format("{}|{}", subject, key)] += value.get<double>();
  }
  void copy(const std::string& subject, const Tree& row, std::initializer_list<const char*> keys) {
    for (const char* key : keys) add(subject, key, row.at(key));
  }
};

template <typename... Names>
std::string subject(std::string_view kind, const Names&... names) {
  return fmt::format("{}|{}", kind, fmt::join({Tree(names).template get<std::string>()...}, "|"));
}

Figures figures_of_summary(const Trace& trace) {
  const Tree summary = Tree::parse(summary_as_json(trace));
  Figures figures;
  for (const Tree& row : summary.at("streams")) {
    figures.copy(subject("stream", row.at("name")), row,
                 {"frames", "missed", "dropped", "incomplete", "deadline_ns", "rate_hz",
                  "typical_ns", "p99_ns", "worst_ns"});
  }
  for (const Tree& row : summary.at("slices")) {
    figures.copy(subject("slice", row.at("category"), row.at("name")), row,
                 {"count", "incomplete", "total_ns", "typical_ns", "p99_ns", "worst_ns"});
  }
  for (const Tree& row : summary.at("tasks")) {
    figures.copy(subject("task", row.at("name")), row, {"count"});
    figures.copy(subject("task", row.at("name")), row.at("execution"), {"total_ns"});
  }
  for (const Tree& device : summary.at("devices")) {
    for (const Tree& row : device.at("engines")) {
      figures.copy(subject("engine", device.at("name"), row.at("name")), row,
                   {"runs", "busy_ns", "utilisation"});
    }
  }
  for (const Tree& row : summary.at("threads"))
    figures.copy(subject("thread", row.at("name")), row, {"running_ns", "runnable_ns"});
  return figures;
}

Figures figures_of_sql(const Trace& trace) {
  constexpr std::array kQueries = {
      R"(select 'stream|' || ifnull(stream, ''), json_object('frames', count(*),
           'missed', sum(status = 'missed'), 'dropped', sum(status = 'dropped'),
           'incomplete', sum(status = 'incomplete'), 'typical_ns', median(time),
           'p99_ns', percentile(time, 99), 'worst_ns', max(time))
         from (select *, iif(status in ('ok', 'missed'), dur, null) as time from frame)
         group by stream)",
      R"(select 'slice|' || ifnull(category, '') || '|' || ifnull(name, ''),
           json_object('count', count(*), 'incomplete', sum(incomplete),
           'total_ns', sum(iif(ts + dur <= latest, 0, dur)), 'typical_ns', median(dur),
           'p99_ns', percentile(dur, 99), 'worst_ns', max(dur))
         from (select category, name, ts, dur, incomplete,
                 max(ts + dur) over (partition by category, name, track_id order by id
                                     rows between unbounded preceding and 1 preceding) as latest
               from slice) group by category, name)",
      R"(select 'task|' || ifnull(name, ''),
           json_object('count', count(*), 'total_ns', sum(max(finish_ts - start_ts, 0)))
         from task group by name)",
      R"(select 'run|' || ifnull(iif(task_id is null, engine, name), ''),
           json_object('count', count(*), 'total_ns', sum(dur))
         from task_run left join task on task.id = task_id group by 1)",
      R"(select 'engine|' || ifnull(track.device, '') || '|' || ifnull(name, ''),
           json_object('runs', count(*))
         from task_run join track on track.id = track_id group by track_id)",
      R"(select 'thread|' || ifnull(name, ''),
           json_object('running_ns', sum(dur * (state = 'Running')),
                       'runnable_ns', sum(dur * (state in ('R', 'R+'))))
         from thread_state join thread using (utid) group by utid)"};
  sql::Database database(trace);
  Figures figures;
  for (const char* query : kQueries) {
    // As hex, the cell needs no quotes in CSV.
    const std::string hex =
        rows_of(database, fmt::format("with result(subject, figures) as ({}) select "
                                      "hex(json_group_array(json_array(subject, json(figures)))) "
                                      "from result",
                                      query));
    std::string text;
    for (size_t i = 0; i < hex.size(); i += 2)
      text += static_cast<char>(std::stoi(hex.substr(i, 2), nullptr, 16));
    for (const Tree& row : Tree::parse(text)) {
      for (const auto& [key, value] : row[1].items()) figures.add(row[0], key, value);
    }
  }
  return figures;
}

Figures figures_of_diff(const Trace& trace) {
  const diff::Diff diff = diff::compare(trace, trace);
  Figures figures;
  for (const auto& [name, counts, after, change] : diff.streams) {
    figures.add(subject("stream", name), "frames", counts.frames);
    figures.add(subject("stream", name), "missed", counts.missed);
    figures.add(subject("stream", name), "dropped", counts.dropped);
  }
  for (const diff::Comparison& row : diff.comparisons) {
    if (row.measure == diff::Measure::kSelf)
      figures.add(subject("slice", row.category, row.name), "count", row.before.count);
    if (row.measure == diff::Measure::kExecution)
      figures.add(subject("task", row.name), "count", row.before.count);
  }
  return figures;
}

Figures figures_of_explain(const explain::Explanation& explanation) {
  std::ostringstream text;
  explain::write_json(explanation, {}, text);
  const Tree explained = Tree::parse(text.str());
  Figures figures;
  for (const Tree& row : explained.at("streams")) {
    const std::string stream = subject("stream", row.at("name"));
    figures.copy(stream, row, {"frames", "missed", "dropped", "incomplete", "deadline_ns"});
    // Otherwise it is the rate of a backlog, or of frames' ends, or counts the dropped.
    const Tree& pace = row.at("throughput");
    if (!pace.is_null() && pace.at("limit") == "source" && pace.at("since_frame").is_null() &&
        row.at("dropped") == 0) {
      figures.copy(stream, pace, {"rate_hz"});
    }
  }
  const auto watched = static_cast<double>(watched_time(explanation.index().trace).total());
  for (const Tree& row : explained.at("engines")) {
    const std::string engine = subject("engine", row.at("device"), row.at("name"));
    figures.copy(engine, row, {"busy_ns"});
    if (watched > 0)
      figures.add(engine, "utilisation", 1 - row.at("idle_ns").get<double>() / watched);
  }
  return figures;
}

/// A column of the page's table of labels.
std::vector<size_t> labels_in(const Tree& model, const std::string& bytes, const char* name) {
  const Tree& layout = model.at("layout").at("labels").at(name);
  const size_t offset = layout.at("offset");
  std::vector<size_t> values(layout.at("length").get<size_t>());
  for (size_t row = 0; row < values.size(); ++row) {
    size_t code = 0;
    for (size_t plane = layout.at("planes"); plane-- > 0;)
      code = code << 8 | static_cast<uint8_t>(bytes[offset + plane * values.size() + row]);
    values[row] = code >> 1 ^ (0 - (code & 1));
    if (row > 0 && layout.at("coding") == "delta") values[row] += values[row - 1];
  }
  return values;
}

void add_series(const Tree& model, const std::string& bytes, Figures& figures) {
  const auto kinds = labels_in(model, bytes, "kind");
  const auto names = labels_in(model, bytes, "name");
  const auto categories = labels_in(model, bytes, "category");
  std::map<std::string, std::vector<Tree>> rows_of_names;
  std::set<std::string> with_runs;
  for (const Tree& row : model.at("series")) {
    const size_t label = row.at("label");
    const Tree& name = model.at("strings").at(names[label]);
    const std::string slice = subject("slice", model.at("strings").at(categories[label]), name);
    if (row.at("row") != report::kNone) {
      EXPECT_LE(row.at("total"), model.at("to").get<Duration>() - model.at("from").get<Duration>());
    } else if (static_cast<report::SpanKind>(kinds[label]) == report::SpanKind::kTask) {
      with_runs.insert(slice);
      rows_of_names[subject("run", name)].push_back(row);
    } else {
      rows_of_names[slice].push_back(row);
    }
  }
  for (const auto& [name, rows] : rows_of_names) {
    if (with_runs.contains(name)) continue;
    for (const Tree& row : rows) {
      figures.add(name, "count", row.at("count"));
      figures.add(name, "count", row.at("incomplete"));
      figures.add(name, "incomplete", row.at("incomplete"));
      figures.add(name, "total_ns", row.at("total"));
      if (rows.size() > 1 || row.at("incomplete") != 0) continue;
      figures.add(name, "typical_ns", row.at("p50"));
      figures.add(name, "p99_ns", row.at("p99"));
      figures.add(name, "worst_ns", row.at("max"));
    }
  }
}

/// The longest frame of a stream, if any of them ends with its device work.
MaybeInt worst_step(const explain::Units& units, const std::string& stream) {
  Duration worst = 0;
  bool has_steps = false;
  for (const explain::UnitId id : units.streams | std::views::join) {
    if (units.name_of(units[id].stream) != stream) continue;
    worst = std::max(worst, units[id].dur);
    has_steps = has_steps || units[id].last_task;
  }
  return has_steps ? MaybeInt(worst) : MaybeInt();
}

Figures figures_of_report(const explain::Explanation& explanation) {
  const report::Run run = report::describe_run(explanation, "", {}, report::Budget(1));
  const Tree model = Tree::parse(run.model);
  Figures figures;
  for (const Tree& row : model.at("streams")) {
    const std::string stream = subject("stream", row.at("name"));
    figures.copy(stream, row, {"frames", "missed", "dropped", "incomplete"});
    figures.add(stream, "deadline_ns", row.at("deadline"));
    // The report times frames as explain does, which for a step of a GPU is not as recorded.
    if (const MaybeInt worst = worst_step(explanation.index().units, row.at("name"))) {
      EXPECT_EQ(row.at("worst"), *worst);
      continue;
    }
    figures.add(stream, "p99_ns", row.at("p99"));
    figures.add(stream, "worst_ns", row.at("worst"));
  }
  for (const Tree& device : model.at("devices")) {
    for (const Tree& row : device.at("engines")) {
      const std::string engine = subject("engine", device.at("name"), row.at("name"));
      figures.copy(engine, row, {"runs", "utilisation"});
      figures.add(engine, "busy_ns", row.at("busy"));
    }
  }
  add_series(model, fmt::to_string(fmt::join(run.columns, "")), figures);
  return figures;
}

class Agreement : public testing::Test {
 protected:
  /// Returns each figure, from whichever output has it.
  Figures check(const std::vector<std::string>& paths) {
    SCOPED_TRACE(paths.front());
    const Trace trace = load_trace(paths, {}, foreign_formats());
    const explain::Explanation explanation(trace, {});
    const std::pair<std::string, Figures> outputs[] = {{"summary", figures_of_summary(trace)},
                                                       {"SQL", figures_of_sql(trace)},
                                                       {"diff", figures_of_diff(trace)},
                                                       {"explain", figures_of_explain(explanation)},
                                                       {"report", figures_of_report(explanation)}};
    Figures all;
    for (const auto& [output, figures] : outputs) {
      for (const auto& [name, value] : figures) {
        const auto [known, is_new] = all.emplace(name, value);
        if (is_new) continue;
        EXPECT_NEAR(value, known->second, 1e-12 * std::max(1.0, value)) << output << ": " << name;
        compared_.insert(output + " " + name.substr(0, name.find('|')));
      }
    }
    return all;
  }

  /// Each file below `folder` that is a trace, and each of XRT's folders. Returns how many.
  size_t check_all_in(const std::string& folder) {
    size_t traces = 0;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
      if (entry.is_directory() &&
          !entry.path().parent_path().filename().string().starts_with("xrt"))
        continue;
      try {
        load_trace(std::array{entry.path().string()}, {}, foreign_formats());
      } catch (const Error&) {
        continue;
      }
      check({entry.path()});
      ++traces;
    }
    return traces;
  }

  /// Such as "report slice".
  std::set<std::string> compared_;
};

TEST_F(Agreement, OnOurOwnFiles) {
  EXPECT_GE(check_all_in(WEFT_SOURCE_DIR "/tests/data"), 3);
  EXPECT_TRUE(compared_.contains("report slice"));
}

TEST_F(Agreement, OnOtherTracersFiles) {
  WEFT_REQUIRE_SHARED_DATA();
  EXPECT_GE(check_all_in(shared_data("")), 70);
  EXPECT_EQ(fmt::to_string(fmt::join(compared_, ", ")),
            "SQL engine, SQL slice, SQL stream, SQL task, SQL thread, diff slice, diff stream, "
            "diff task, explain engine, explain stream, report engine, report run, report slice, "
            "report stream");
}

TEST_F(Agreement, OnARecursiveFunction) {
  WEFT_REQUIRE_SHARED_DATA();
  const Figures figures = check({shared_data("gpu/h100_bert.json.gz")});
  EXPECT_NEAR(
      figures.at("slice|python_function|torch/nn/modules/module.py(1743): _call_impl|total_ns"),
      4.21e6, 0.01e6);
}

TEST_F(Agreement, OnALogWithGaps) {
  WEFT_REQUIRE_SHARED_DATA();
  std::vector<std::string> parts;
  for (const char number : {'0', '1', '2', '3'})
    parts.push_back(shared_data(fmt::format("tiovx-emulated/full_{}.bin", number)));
  const Figures figures = check(parts);
  // The program ran at 50 frames a second, and infer took 8.2 ms of each.
  EXPECT_NEAR(figures.at("stream|fan_graph|rate_hz"), 50, 0.05);
  EXPECT_NEAR(figures.at("engine|TIOVX|DSP_C7-1|utilisation"), 0.41, 0.015);
}

}  // namespace
}  // namespace weft::test
