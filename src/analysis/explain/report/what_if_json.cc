#include "analysis/explain/report/what_if_json.h"

#include <array>

#include "analysis/explain/report/what_if_text.h"

namespace weft::explain {
namespace {

// In the order of their enums.
constexpr std::array kNextLimits = {"bottleneck", "source", "in_flight"};
constexpr std::array kServerKinds = {"stage", "engine", "lock", "cpus"};
constexpr std::array kGoals = {"missed", "typical_ns", "rate_hz"};

Json as_json(const replay::Figures& figures) {
  return {{"typical_ns", figures.typical},
          {"p99_ns", figures.p99},
          {"missed", figures.missed},
          {"rate_hz", figures.rate_hz > 0 ? Json(figures.rate_hz) : Json()}};
}

Json as_json(const Explanation& explanation, std::span<const replay::Change> changes,
             const replay::Prediction& prediction) {
  const replay::NextLimit& limit = prediction.limit;
  Json json = as_json(prediction.after);
  json["recorded"] = as_json(prediction.before);
  json["changes"] = describe_each(changes, [](const replay::Change& change) -> Json {
    return {{"name", change.name}, {"factor", change.factor}};
  });
  json["limit"] = kNextLimits.at(static_cast<size_t>(limit.kind));
  json["busiest"] = !limit.server
                        ? Json()
                        : Json{{"kind", kServerKinds.at(static_cast<size_t>(limit.server->kind))},
                               {"name", limit.server->name},
                               {"members", limit.server->members},
                               {"utilisation", limit.used}};
  json["caveats"] = list_caveats(explanation, prediction);
  return json;
}

Json as_json(const Explanation& explanation, const replay::Advice& advice) {
  const auto describe = [&](const replay::Proposal& proposal) {
    return as_json(explanation, {&proposal.change, 1}, proposal.prediction);
  };
  return {{"goal", kGoals.at(static_cast<size_t>(advice.goal))},
          {"frames", weft::or_null(advice.frames)},
          {"best", describe_each(advice.best, describe)},
          {"in_vain", advice.in_vain ? describe(*advice.in_vain) : Json()}};
}

}  // namespace

void add_what_if(const Explanation& explanation, const replay::WhatIf& what_if, StringId stream,
                 Json& object) {
  const auto prediction =
      std::ranges::lower_bound(what_if.predictions, stream, {}, &replay::Prediction::stream);
  const bool is_predicted = prediction != what_if.predictions.end() && prediction->stream == stream;
  object["what_if"] = is_predicted ? as_json(explanation, what_if.changes, *prediction) : Json();
  object["advice"] = what_if.advice && what_if.advice->stream == stream
                         ? as_json(explanation, *what_if.advice)
                         : Json();
}

}  // namespace weft::explain
