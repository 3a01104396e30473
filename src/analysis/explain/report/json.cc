#include <fmt/compile.h>

#include <array>
#include <map>

#include "analysis/explain/functions/culprits.h"
#include "analysis/explain/report/cause_words.h"
#include "analysis/explain/report/drop_words.h"
#include "analysis/explain/report/function_words.h"
#include "analysis/explain/report/report.h"
#include "analysis/explain/report/what_if_json.h"
#include "analysis/explain/report/words.h"
#include "analysis/explain/throughput/checks.h"
#include "analysis/explain/throughput/throughput.h"
#include "analysis/json.h"

namespace weft::explain {
namespace {

Json or_null(MaybeInt value) { return weft::or_null(value); }
Json or_null(std::string_view text) { return text.empty() ? Json() : Json(text); }
template <typename Row>
Json or_null(Id<Row> id) {
  return id ? Json(id.index()) : Json();
}

/// Writes `object` with one more key, whose list may be too long to hold: an item a line.
void write_with_list(std::ostream& out, const Json& object, std::string_view key, const auto& items,
                     auto write_item) {
  std::string head = dump(object);
  head.pop_back();
  out << head << ",\"" << key << "\":[";
  const char* separator = "\n";
  for (const auto& item : items) {
    out << std::exchange(separator, ",\n");
    write_item(item);
  }
  out << "]}";
}

class JsonWriter {
 public:
  JsonWriter(const Explanation& explanation, std::ostream& out)
      : explanation_(explanation), index_(explanation.index()), trace_(index_.trace), out_(out) {}

  void write(const std::vector<std::string>& warnings, const replay::WhatIf* what_if) {
    std::vector<EngineTime> engines;
    decltype(run_checks(index_)) checks;
    const std::array<std::function<void()>, 3> surveys = {
        [&] { throughputs_ = find_throughput(index_); },
        [&] { engines = find_idle_reasons(index_); }, [&] { checks = run_checks(index_); }};
    index_.for_each_job(surveys.size(), [&](size_t survey) { surveys[survey](); });
    const Json head = {
        {"schema_version", kSchemaVersion},
        {"warnings", warnings},
        {"origin_ts", trace_.origin.ns()},
        {"unit", describe_unit()},
        {"engines", describe_each(engines, [&](const auto& engine) { return describe(engine); })},
        {"checks", describe_each(checks, [&](const auto& check) { return describe(check); })}};
    write_with_list(out_, head, "streams", explanation_.streams(), [&](const Stream& stream) {
      Json object = describe(stream);
      if (what_if != nullptr) add_what_if(explanation_, *what_if, stream.name, object);
      write_with_list(out_, object, "slow", stream.all_slow, [&](UnitId id) {
        const SlowFrame frame{id, explanation_.excess_of(id)};
        write_with_list(out_, describe(frame, stream), "causes", explanation_.causes_of(frame),
                        [&](const Cause& cause) { out_ << format_cause(cause); });
      });
    });
    out_ << '\n';
  }

 private:
  Json describe_unit() const {
    switch (index_.units.source) {
      case UnitSource::kFrames: return "frame";
      case UnitSource::kNamedSlice: return "slice";
      case UnitSource::kChosenSlice: return "chosen_slice";
      case UnitSource::kChosenRound: return "chosen_round";
      case UnitSource::kWakeUps: return "wake_up";
      default: break;
    }
    return index_.units.all.empty() ? Json() : Json("whole_run");
  }

  Json describe(const Drop& drop) {
    const auto number_of = [&](UnitId id) { return index_.units[id].number; };
    const Unit first = index_.units[drop.frames.front()];
    return {{"frames", describe_each(drop.frames, number_of)},
            {"status", name_of(first.status)},
            {"ts", first.ts.ns()},
            {"text", DropWords(explanation_).finding(drop)},
            {"causes", describe_each(drop.causes, [&](const Cause& cause) {
               return Json::parse(format_cause(cause));
             })}};
  }

  Json describe(const Stream& stream) {
    const auto throughput =
        std::ranges::lower_bound(throughputs_, stream.name, {}, &Throughput::stream);
    const bool has_throughput =
        throughput != throughputs_.end() && throughput->stream == stream.name;
    const auto period = index_.units.periods.find(stream.name);
    return {
        {"name", index_.units.name_of(stream.name)},
        {"frames", stream.frames},
        {"typical_ns", or_null(stream.typical)},
        {"deadline_ns", or_null(stream.deadline)},
        {"missed", stream.missed},
        {"missed_by_late_start", stream.missed_by_late_start},
        {"period_ns", period == index_.units.periods.end() ? Json() : Json(period->second)},
        {"dropped", stream.dropped},
        {"incomplete", stream.incomplete},
        {"unended", stream.unended.size()},
        {"drops", describe_each(stream.drops, [&](const Drop& drop) { return describe(drop); })},
        {"throughput", has_throughput ? describe(*throughput) : Json()},
        {"patterns", describe_each(stream.patterns, [&](const Pattern& pattern) {
           return describe(pattern, stream);
         })}};
  }

  Json describe(const Pattern& pattern, const Stream& stream) const {
    const auto number_of = [&](size_t position) {
      return index_.units[stream.slow[position].unit].number;
    };
    const Cause& cause = stream.slow[pattern.incidents[pattern.worst].lead].cause;
    const auto describe_incident = [&](const Incident& incident) -> Json {
      return {{"frame", number_of(incident.lead)},
              {"frames", describe_each(incident.frames, number_of)},
              {"ts", incident.ts.ns()},
              {"end_ts", incident.end.ns()}};
    };
    return {{"kind", name_of(cause.blame.kind)},
            {"culprit", culprit_of(trace_, cause.activity)},
            {"function", or_null(index_.stacks.name_of(call_of(index_.stacks, cause)))},
            {"evidence", name_of(cause.activity.evidence)},
            {"text", evidence_of(explanation_, cause)},
            {"period_ns", or_null(pattern.period)},
            {"incidents", describe_each(pattern.incidents, describe_incident)}};
  }

  Json describe(const SlowFrame& frame, const Stream& stream) const {
    const Unit unit = index_.units[frame.unit];
    return {{"frame", unit.number},
            {"dur_ns", unit.dur},
            {"late_start_ns", unit.late_start},
            {"excess_ns", unit.dur - *stream.typical},
            {"batch_typical_ns", unit.dur - frame.excess},
            {"frame_id", or_null(unit.frame)},
            {"ts", unit.ts.ns()},
            {"sql", path_query(unit)}};
  }

  const std::string& quoted(std::string_view text) {
    auto found = quoted_.find(text);
    if (found == quoted_.end()) found = quoted_.emplace(text, dump(or_null(text))).first;
    return found->second;
  }

  Json describe_call(CallsiteId call) const {
    const Callsite row = trace_.callsites[call];
    return {{"function", or_null(trace_.strings[row.function])},
            {"file", or_null(trace_.strings[row.file])},
            {"line", or_null(row.line)},
            {"binary",
             or_null(row.binary_id ? trace_.strings[trace_.binaries[row.binary_id].path] : "")},
            {"callsite_id", call.index()}};
  }

  const std::string& callers_of(CallsiteId call) {
    const auto [known, is_new] = callers_.try_emplace(call);
    if (!is_new) return known->second;
    Json callers = Json::array();
    index_.stacks.for_each_call(index_.stacks.caller_of(call), [&](CallsiteId caller) {
      callers.push_back(describe_call(caller));
    });
    return known->second = dump(callers);
  }

  /// There may be millions, and a Json for each would take ten times as long.
  std::string format_cause(const Cause& cause) {
    const Activity& activity = cause.activity;
    fmt::memory_buffer text;
    const auto out = std::back_inserter(text);
    fmt::format_to(
        out,
        FMT_COMPILE(R"( {{"kind":"{}","culprit":{},"thread":{},"where":{},"ns":{},"excess_ns":{},)"
                    R"("origin_frame":{},"ts":{},"end_ts":{},"evidence":"{}")"),
        name_of(activity.kind), quoted(culprit_of(trace_, activity)),
        quoted(name_of(trace_, activity.thread)), quoted(name_of(trace_, activity.slice)),
        cause.dur, cause.excess, index_.units[cause.origin].number, cause.ts.ns(), cause.end.ns(),
        name_of(activity.evidence));
    const auto add = [&](std::string_view key, const auto& value) {
      fmt::format_to(out, FMT_COMPILE(R"(,"{}":{})"), key, value);
    };
    const CallsiteId call = call_of(index_.stacks, cause);
    add("function", quoted(index_.stacks.name_of(call)));
    if (call) add("stack", callers_of(call));
    if (call) add("function_at", dump(describe_call(call)));
    if (cause.function.verdict != FunctionFinding::Verdict::kNone) {
      add("samples", cause.function.samples);
      add("function_text", dump(Json(function_note(index_, cause))));
    }
    if (activity.thread) add("utid", activity.thread.index());
    if (activity.slice) add("slice_id", activity.slice.index());
    if (activity.cpu) add("cpu", activity.cpu.index());
    if (activity.task) {
      add("task_id", activity.task.index());
      add("task", quoted(trace_.strings[trace_.tasks[activity.task].name]));
    }
    if (const ProcessId process = culprit_process(trace_, activity)) {
      add("process", quoted(name_of(trace_, process)));
      add("pid", dump(or_null(trace_.processes[process].pid)));
    }
    if (const Waiter* const waiter = lock_waiter_of(activity)) add("lock", quoted(waiter->lock));
    if (activity.waiter != nullptr) {
      add("chain", dump(describe_each(chain_of(activity), [&](const Waiter& waiter) -> Json {
            return {{"thread", name_of(trace_, waiter.thread)},
                    {"where", or_null(name_of(trace_, waiter.slice))},
                    {"function",
                     or_null(index_.stacks.name_of(waiting_call_of(index_.stacks, waiter.stack)))},
                    {"lock", or_null(waiter.lock)},
                    {"utid", waiter.thread.index()}};
          })));
    }
    text.push_back('}');
    return fmt::to_string(text);
  }

  static Json describe(const Throughput& throughput) {
    const auto describe_resource = [](const Resource& resource) -> Json {
      return {{"kind", name_of(resource.type)},
              {"name", resource.name},
              {"runs_on", or_null(resource.host)},
              {"members", resource.members},
              {"utilisation", resource.used}};
    };
    return {{"since_frame", or_null(throughput.since_frame)},
            {"rate_hz", throughput.rate_hz},
            {"frames_in_flight", throughput.frames_in_flight},
            {"limit", name_of(throughput.limit)},
            {"resources", describe_each(with_parts(throughput.resources), describe_resource)}};
  }

  Json describe(const EngineTime& engine) const {
    const Track track = trace_.tracks[engine.engine];
    const auto describe_reason = [&](const IdleTime& idle) -> Json {
      return {{"reason", name_of(idle.reason)},
              {"culprit", or_null(trace_.strings[idle.culprit])},
              {"ns", idle.dur}};
    };
    return {{"device", trace_.strings[track.device]},
            {"name", trace_.strings[track.name]},
            {"busy_ns", engine.busy},
            {"idle_ns", engine.idle},
            {"idle", describe_each(engine.reasons, describe_reason)}};
  }

  Json describe(const Check& check) const {
    const auto describe_finding = [&](const Finding& finding) -> Json {
      return {{"name", trace_.strings[finding.name]},
              {"note", or_null(finding.note)},
              {"count", finding.count},
              {"flagged", finding.flagged},
              {"mean_ns", finding.mean},
              {"worst_ns", finding.worst},
              {"worst_ts", finding.worst_ts.ns()}};
    };
    return {{"name", check.id},
            {"examined", check.examined},
            {"findings", describe_each(check.findings, describe_finding)}};
  }

  const Explanation& explanation_;
  const Index& index_;
  const Trace& trace_;
  std::ostream& out_;
  std::vector<Throughput> throughputs_;
  std::map<std::string, std::string, std::less<>> quoted_;
  std::map<CallsiteId, std::string> callers_;
};

}  // namespace

void write_json(const Explanation& explanation, const std::vector<std::string>& warnings,
                std::ostream& out, const replay::WhatIf* what_if) {
  JsonWriter(explanation, out).write(warnings, what_if);
}

}  // namespace weft::explain
