#include "analysis/json.h"
#include "analysis/summary/report.h"
#include "analysis/summary/summary.h"

namespace weft {
namespace {

/// A figure of a spread, which is unknown when there was nothing to measure.
Json figure(const Spread& spread, Duration value) {
  return spread.count > 0 ? Json(value) : Json();
}

Json describe(const Spread& spread) {
  return {{"count", spread.count},
          {"total_ns", figure(spread, spread.total)},
          {"typical_ns", figure(spread, spread.typical)},
          {"p99_ns", figure(spread, spread.p99)},
          {"worst_ns", figure(spread, spread.worst)}};
}

Json describe(const StreamSummary& stream) {
  return {{"name", stream.name},
          {"frames", stream.frames},
          {"rate_hz", or_null(stream.rate_hz)},
          {"typical_ns", figure(stream.duration, stream.duration.typical)},
          {"p99_ns", figure(stream.duration, stream.duration.p99)},
          {"worst_ns", figure(stream.duration, stream.duration.worst)},
          {"worst_frame", or_null(stream.worst_frame)},
          {"worst_ts", or_null(stream.worst_ts)},
          {"jitter_ns", or_null(stream.jitter)},
          {"period_jitter_ns", or_null(stream.period_jitter)},
          {"deadline_ns", or_null(stream.deadline)},
          {"missed", stream.missed},
          {"dropped", stream.dropped},
          {"incomplete", stream.incomplete}};
}

Json describe(const SliceSummary& slice) {
  return {{"name", slice.name},
          {"category", slice.category},
          {"count", slice.duration.count},
          {"total_ns", slice.total},
          {"self_ns", slice.self},
          {"typical_ns", slice.duration.typical},
          {"p99_ns", slice.duration.p99},
          {"worst_ns", slice.duration.worst},
          {"worst_ts", slice.worst_ts},
          {"incomplete", slice.incomplete}};
}

Json describe(const TaskSummary& task) {
  return {{"name", task.name},
          {"count", task.count},
          {"queue", describe(task.queue)},
          {"execution", describe(task.execution)},
          {"completion", describe(task.completion)},
          {"out_of_order", task.out_of_order}};
}

Json describe(const Usage& usage) {
  return {{"name", usage.name},
          {"runs", usage.runs},
          {"busy_ns", usage.busy},
          {"utilisation", or_null(usage.utilisation)}};
}

Json describe(const DeviceSummary& device) {
  Json json = describe(device.usage);
  for (const Usage& engine : device.engines) json["engines"].push_back(describe(engine));
  return json;
}

Json describe(const ThreadSummary& thread) {
  return {{"name", thread.name},
          {"tid", or_null(thread.tid)},
          {"process", thread.process},
          {"running_ns", thread.running},
          {"runnable_ns", thread.runnable},
          {"subject", thread.is_subject}};
}

Json describe(const FunctionSummary& function) {
  const auto unless_empty = [](std::string_view text) {
    return text.empty() ? Json() : Json(text);
  };
  return {{"name", unless_empty(function.name)},
          {"binary", unless_empty(function.binary)},
          {"samples", function.samples},
          {"self_ns", function.self},
          {"total_ns", function.total}};
}

Json describe(const LossSummary& loss) {
  return {{"source", loss.source},
          {"reason", loss.reason == LossReason::kUnknown ? Json() : Json(name_of(loss.reason))},
          {"events", loss.uncounted_gaps < loss.gaps ? Json(loss.events) : Json()},
          {"gaps", loss.gaps},
          {"uncounted_gaps", loss.uncounted_gaps},
          {"start_ts", loss.start},
          {"end_ts", loss.end},
          {"remedy", remedy_for(loss.reason, loss.source)}};
}

Json describe_each(const auto& items) {
  return weft::describe_each(items, [](const auto& item) { return describe(item); });
}

Json list_clocks(const Trace& trace) {
  Json list = Json::array();
  for (const Clock clock : trace.clocks.rows()) {
    list.push_back({{"name", trace.strings[clock.name]},
                    {"drift_ppm", or_null(clock.drift_ppm)},
                    {"error_ns", or_null(clock.error_ns)}});
  }
  return list;
}

Json list_stats(const Trace& trace) {
  Json list = Json::array();
  for (const Stat stat : trace.stats.rows()) {
    list.push_back({{"name", trace.strings[stat.name]}, {"value", stat.value}});
  }
  return list;
}

Json count_rows(const Trace& trace) {
  Json counts;
  for_each_table(trace,
                 [&](const char* name, auto, const auto& table) { counts[name] = table.size(); });
  return counts;
}

}  // namespace

std::string summary_as_json(const Trace& trace) {
  Json json = {{"schema_version", kSchemaVersion},
               {"warnings", trace.warnings},
               {"origin_ts", trace.origin},
               {"start_ts", trace.start},
               {"end_ts", trace.end},
               {"dur_ns", trace.end - trace.start}};
  json["streams"] = describe_each(summarise_streams(trace));
  json["slices"] = describe_each(summarise_slices(trace));
  json["tasks"] = describe_each(summarise_tasks(trace));
  json["devices"] = describe_each(summarise_devices(trace));
  json["threads"] = describe_each(summarise_threads(trace));
  json["functions"] = describe_each(summarise_functions(trace));
  json["losses"] = describe_each(summarise_losses(trace));
  json["parts_not_read"] = parts_not_read(trace);
  json["clocks"] = list_clocks(trace);
  json["stats"] = list_stats(trace);
  json["row_counts"] = count_rows(trace);
  return dump(json, 2) + '\n';
}

}  // namespace weft
