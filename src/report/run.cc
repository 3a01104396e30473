#include "report/run.h"

#include "base/parallel.h"
#include "report/samples.h"
#include "report/spans.h"
#include "report/statistics.h"
#include "report/verdict.h"

namespace weft::report {
namespace {

void run_together(const std::function<void()>& one, const std::function<void()>& other) {
  in_parallel(2, [&](size_t which) { (which == 0 ? one : other)(); });
}

Json describe_detail(const Model& model, const Detail& detail) {
  if (detail.is_whole()) return {};
  Json list = Json::array();
  for (const Interval& interval : detail.intervals(model.trace))
    list.push_back({{"from", model.time(interval.from)}, {"to", model.time(interval.to)}});
  return list;
}

Json describe_metadata(const Trace& trace) {
  constexpr size_t kMost = 200;
  Json list = Json::array();
  for (const Metadata row : trace.metadata.rows() | std::views::take(kMost))
    list.push_back({{"name", trace.strings[row.name]}, {"value", trace.strings[row.value]}});
  return list;
}

}  // namespace

Run describe_run(const explain::Explanation& explanation, const std::string& title,
                 const Options& options, const Budget& budget) {
  Model model(explanation, budget);
  const Trace& trace = model.trace;
  std::optional<Frames> frames;
  std::optional<SlicesByName> names;
  run_together([&] { frames.emplace(model); }, [&] { names.emplace(trace); });
  const Detail detail(model, frames->worth_detail());
  model.json = {{"title", title},
                {"from", model.time(trace.start)},
                {"to", model.time(trace.end)},
                {"detail", describe_detail(model, detail)},
                {"metadata", describe_metadata(trace)}};

  // Of two steps that run together, only one changes the model, and only one the rows.
  Rows rows(trace);
  std::optional<Spans> spans;
  run_together([&] { spans.emplace(lay_out_spans(model, *frames, detail, rows)); },
               [&] {
                 write_verdict(model, *frames);
                 frames->find_causes();
               });
  std::optional<Statistics> statistics;
  run_together(
      [&] {
        write_spans(model, *frames, *spans, rows);
        write_counters(model, detail, rows);
        write_losses(model, rows);
        frames->write(rows);
      },
      [&] { statistics.emplace(model, *frames, *names, spans->works, options.threshold); });
  statistics->write(model, rows);
  rows.write(model);
  std::vector<std::string> columns = model.finish();
  return {to_text(model.json), std::move(columns), detail.is_whole()};
}

}  // namespace weft::report
