#include "report/run.h"

#include "report/samples.h"
#include "report/spans.h"
#include "report/statistics.h"
#include "report/verdict.h"

namespace weft::report {
namespace {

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
  const Frames frames(model);
  const Detail detail(trace, frames.worth_detail(), budget.detailed_events());
  Rows rows(trace);

  model.json = {{"title", title},
                {"from", model.time(trace.start)},
                {"to", model.time(trace.end)},
                {"detail", describe_detail(model, detail)},
                {"metadata", describe_metadata(trace)}};
  write_verdict(model, frames);
  const Spans spans = lay_out_spans(model, frames, detail, rows);
  write_spans(model, spans.lanes, rows);
  write_counters(model, detail, rows);
  write_losses(model, rows);
  write_statistics(model, frames, spans, rows, options.threshold);
  frames.write(rows);
  rows.write(model);
  model.finish();
  return {to_text(model.json), model.columns.take_bytes(), detail.is_whole()};
}

}  // namespace weft::report
