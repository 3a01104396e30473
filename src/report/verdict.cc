#include "report/verdict.h"

#include "analysis/explain/report/drop_words.h"
#include "analysis/explain/report/stream_words.h"
#include "analysis/explain/report/throughput_text.h"
#include "analysis/spread.h"
#include "analysis/summary/report.h"
#include "analysis/summary/summary.h"

namespace weft::report {
namespace {

constexpr size_t kBins = 60;

struct FrameTimes {
  std::vector<Duration> all;
  std::vector<Duration> late;
};

Json histogram_of(const FrameTimes& times) {
  if (times.all.empty()) return {};
  const auto [least, most] = std::ranges::minmax(times.all);
  const Duration step = (most - least) / static_cast<Duration>(kBins) + 1;
  const auto count = [&, from = least](const std::vector<Duration>& durations) {
    std::vector<size_t> counts(kBins);
    for (const Duration dur : durations) ++counts[(dur - from) / step];
    return counts;
  };
  return {{"from", least}, {"step", step}, {"all", count(times.all)}, {"late", count(times.late)}};
}

Json findings_of(const Model& model, const Frames& frames, const explain::Stream& stream) {
  const explain::StreamWords words(model.explanation, stream);
  Json findings = Json::array();
  const auto add = [&](const std::string& text, const explain::SlowFrame& frame, size_t count,
                       const std::string& repeats = "") {
    findings.push_back({{"text", text},
                        {"repeats", repeats},
                        {"kind", name_of(frame.cause.blame.kind)},
                        {"frame", frames.link(frame.unit)},
                        {"frames", count}});
  };
  const explain::DropWords drop_words(model.explanation);
  const std::vector<explain::DropPattern> drops =
      group_drops(model.explanation.index().units, stream);
  for (const explain::DropPattern& pattern : drops | std::views::take(kMostFindings)) {
    findings.push_back({{"text", drop_words.finding(*pattern.worst)},
                        {"repeats", drop_words.repeats(pattern)},
                        {"kind", name_of(pattern.worst->causes.front().blame.kind)},
                        {"frame", frames.link(pattern.worst->frames.front())},
                        {"frames", pattern.frames}});
  }
  if (model.explanation.options().frame) {
    for (const explain::SlowFrame& frame : stream.slow | std::views::take(kMostFindings))
      add(words.finding(frame), frame, frames.is_late(frame.unit) ? 1 : 0);
    return findings;
  }
  if (stream.has_one_frame() && !stream.slow.empty())
    add(words.finding(stream.slow.front()), stream.slow.front(), 1);
  if (!stream.typical_misses.empty())
    add(words.typical_misses(), words.most_typical_miss(), stream.typical_misses.size());
  for (const explain::Pattern& pattern : stream.patterns | std::views::take(kMostFindings)) {
    add(words.finding(pattern), words.lead_of(pattern), pattern.frames,
        pattern.is_overload ? "" : words.repeats(pattern));
  }
  return findings;
}

Json describe_streams(const Model& model, const Frames& frames) {
  const explain::Index& index = model.explanation.index();
  std::map<StringId, FrameTimes> times;
  for (const std::vector<explain::UnitId>& ids : index.units.streams) {
    FrameTimes& own = times[index.units[ids.front()].stream];
    own.all.reserve(ids.size());
    for (const explain::UnitId id : ids) {
      const explain::Unit unit = index.units[id];
      if (!unit.is_complete()) continue;
      own.all.push_back(unit.dur);
      if (frames.is_late(id)) own.late.push_back(unit.dur);
    }
  }
  std::map<StringId, std::string> limits;
  // A thread's own timer is no rate that anything limits.
  if (index.units.source != explain::UnitSource::kWakeUps) {
    for (const explain::Throughput& throughput : find_throughput(index))
      limits[throughput.stream] = describe_limit(throughput);
  }

  Json streams = Json::array();
  for (const explain::Stream& stream : model.explanation.streams()) {
    FrameTimes& own = times[stream.name];
    const Spread spread = spread_of(own.all);
    streams.push_back({{"name", index.units.name_of(stream.name)},
                       {"frames", stream.frames},
                       {"late", own.late.size()},
                       {"missed", stream.missed},
                       {"missedByLateStart", stream.missed_by_late_start},
                       {"dropped", stream.dropped},
                       {"incomplete", stream.incomplete},
                       {"unended", stream.unended.size()},
                       {"deadline", or_null(stream.deadline)},
                       {"typical", or_null(stream.typical)},
                       {"isSaturated", stream.is_saturated && stream.typical_queue == 0},
                       {"p99", own.all.empty() ? Json() : Json(spread.p99)},
                       {"worst", own.all.empty() ? Json() : Json(spread.worst)},
                       {"limit", limits[stream.name]},
                       {"histogram", histogram_of(own)},
                       {"findings", findings_of(model, frames, stream)}});
  }
  return streams;
}

Json describe_repairs(const Trace& trace) {
  Json repairs = Json::array();
  for (const RepairSummary& repair : summarise_repairs(trace)) {
    repairs.push_back({{"verb", verb_for(repair.severity)},
                       {"isLoss", repair.severity == Severity::kLoss},
                       {"count", repair.count},
                       {"words", repair.words},
                       {"remedy", repair.remedy}});
  }
  return repairs;
}

}  // namespace

void write_verdict(Model& model, const Frames& frames) {
  const Trace& trace = model.trace;
  const TraceNotes notes = notes_on(trace);
  model.json["contents"] = notes.contents;
  model.json["streams"] = describe_streams(model, frames);
  const explain::UnitSource source = model.explanation.index().units.source;
  const bool is_guess = source != explain::UnitSource::kFrames &&
                        source != explain::UnitSource::kNamedSlice &&
                        source != explain::UnitSource::kWakeUps;
  model.json["unitNoun"] = is_guess ? "repetition" : "frame";
  model.json["unitNote"] = describe_unit(model.explanation.index());
  model.json["trust"] = {{"losses", trace.losses.empty() ? "" : notes.losses},
                         {"warnings", trace.warnings},
                         {"limits", list_limits(model.explanation)},
                         {"clocks", notes.clocks},
                         {"repairs", describe_repairs(trace)}};
}

}  // namespace weft::report
