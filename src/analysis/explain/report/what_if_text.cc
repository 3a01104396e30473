#include "analysis/explain/report/what_if_text.h"

#include <fmt/format.h>

#include "analysis/explain/report/throughput_text.h"
#include "analysis/explain/report/words.h"
#include "analysis/text_table.h"
#include "base/shell_words.h"

namespace weft::explain {
namespace {

using replay::Goal;
using replay::Prediction;

std::string stream_label(const Explanation& explanation, StringId stream) {
  return label(explanation.index().units.name_of(stream));
}

std::string describe_change(const replay::Change& change) {
  const std::string name = label(change.name);
  if (change.factor == 0) return name + " took no time";
  if (change.factor == 0.5) return name + " were twice as fast";
  return fmt::format("{} took {:g} times as long", name, change.factor);
}

std::string describe_server(const replay::Server& server) {
  const std::string name = label(server.name);
  switch (server.kind) {
    case replay::Server::Kind::kStage:
      return describe(Resource{.name = server.name, .members = server.members});
    case replay::Server::Kind::kEngine:
      return server.members == 1 ? "engine " + name
                                 : fmt::format("the {} engines {}", server.members, name);
    case replay::Server::Kind::kLock: return "the lock around " + name;
    case replay::Server::Kind::kCpus: break;
  }
  return describe(Resource{.type = Resource::Type::kCpus, .members = server.members});
}

std::string describe_next_limit(const replay::NextLimit& limit) {
  const std::string busiest =
      limit.server ? fmt::format("{}, in use {} of the time", describe_server(*limit.server),
                                 format_share(limit.used))
                   : "";
  if (limit.kind == replay::NextLimit::Kind::kServer)
    return fmt::format("The bottleneck would be {}.", busiest);
  return fmt::format("{}{}.",
                     limit.kind == replay::NextLimit::Kind::kSource
                         ? "The source would set the pace"
                         : "The limit would be the waits between one frame and the next",
                     limit.server ? "; the next bottleneck is " + busiest : "");
}

std::string describe_prediction(const Explanation& explanation, const Prediction& prediction) {
  using enum TextTable::Align;
  TextTable table({kLeft, kRight, kRight, kRight}, "  ");
  table.add_row({stream_label(explanation, prediction.stream), "recorded", "predicted", ""});
  const auto add = [&](std::string name, auto figure, auto format) {
    const auto before = static_cast<double>(prediction.before.*figure);
    const auto after = static_cast<double>(prediction.after.*figure);
    const bool differs = before > 0 && std::abs(after / before - 1) >= 0.005;
    table.add_row({std::move(name), format(prediction.before.*figure),
                   format(prediction.after.*figure),
                   differs ? fmt::format("{:+.0f}%", 100 * (after / before - 1)) : ""});
  };
  add("median", &replay::Figures::typical, format_duration);
  add("p99", &replay::Figures::p99, format_duration);
  if (prediction.has_deadline)
    add("missed", &replay::Figures::missed, [](size_t count) { return format_count(count); });
  std::string limit;
  if (prediction.before.rate_hz > 0) {
    add("rate", &replay::Figures::rate_hz, format_rate);
    limit = fmt::format("  {}\n", describe_next_limit(prediction.limit));
  }
  std::string text = table.take_text() + limit;
  for (const std::string& caveat : list_caveats(explanation, prediction))
    text += fmt::format("  {}\n", caveat);
  return text;
}

std::string describe_gain(const Prediction& prediction, Goal goal) {
  const replay::Figures& before = prediction.before;
  const replay::Figures& after = prediction.after;
  switch (goal) {
    case Goal::kMisses:
      return fmt::format("{} missed, not {}", format_count(after.missed),
                         format_count(before.missed));
    case Goal::kRate:
      return fmt::format("{}, not {}", format_rate(after.rate_hz), format_rate(before.rate_hz));
    case Goal::kTypical: break;
  }
  return fmt::format("median {}, not {}", format_duration(after.typical),
                     format_duration(before.typical));
}

std::string describe_advice(const Explanation& explanation, const replay::Advice& advice) {
  using enum TextTable::Align;
  std::string text;
  if (!advice.best.empty()) {
    TextTable table({kLeft, kLeft, kLeft}, "  ");
    for (const replay::Proposal& proposal : advice.best) {
      // A name that begins with a dash would be taken for an option.
      const std::string argument = as_argument(proposal.change);
      // The option has a long name in full, and once is enough.
      constexpr size_t kLongName = 40;
      replay::Change shown = proposal.change;
      if (shown.name.size() > kLongName) shown.name = "this";
      table.add_row(
          {describe_gain(proposal.prediction, advice.goal),
           proposal.is_hog ? "without " + label(shown.name) : "if " + describe_change(shown),
           (argument.starts_with('-') ? "--what-if=" : "--what-if ") +
               quote_on_one_line(argument)});
    }
    text = fmt::format(
        "What would gain most for {}{}:\n{}", stream_label(explanation, advice.stream),
        advice.frames
            ? fmt::format(", in frames {} to {}", advice.frames->first, advice.frames->second)
            : "",
        table.take_text());
  }
  if (advice.in_vain) {
    const Prediction& prediction = advice.in_vain->prediction;
    const bool gains_else = gains(prediction, Goal::kTypical) || gains(prediction, Goal::kRate);
    text += fmt::format("Speeding up {}, which takes the most time, would {}.\n",
                        label(advice.in_vain->change.name),
                        !gains_else                    ? "gain nothing"
                        : advice.goal == Goal::kRate   ? "not raise the rate"
                        : advice.goal == Goal::kMisses ? "save no frame"
                                                       : "not shorten a frame");
  }
  return text.empty() ? "" : '\n' + text;
}

}  // namespace

std::string as_argument(const replay::Change& change) {
  return fmt::format("{}={}", change.name, change.factor);
}

std::vector<std::string> list_caveats(const Explanation& explanation,
                                      const Prediction& prediction) {
  const Index& index = explanation.index();
  std::vector<std::string> caveats;
  if (prediction.before.p99 == prediction.after.p99 &&
      prediction.before.typical == prediction.after.typical) {
    caveats.emplace_back(
        "A wait for another thread is not changed. To shorten one, name what that thread does.");
  }
  if (prediction.has_growing_queue) {
    caveats.emplace_back(
        "Frames would queue up for as long as the run lasts. If a queue has a bound, the trace "
        "does "
        "not show it.");
  }
  if (prediction.guesses.contains(replay::Guess::kJoin)) {
    caveats.emplace_back(
        "A branch that nothing had to wait for would end later than the work beside it. The times "
        "assume that this work then waits for it.");
  }
  if (prediction.guesses.contains(replay::Guess::kQueueDepth)) {
    caveats.emplace_back(
        "A queue would fill that never did. The times assume that it is as deep as the one that "
        "did.");
  }
  const auto stream = std::ranges::find(explanation.streams(), prediction.stream, &Stream::name);
  if (stream->dropped != 0)
    caveats.emplace_back(
        "The same frames are taken to be dropped: the trace does not show the rule.");
  if (index.trace.thread_states.empty()) {
    caveats.emplace_back(
        "Without scheduler data, a wait inside a slice counts as its work, and CPUs never run "
        "short.");
  }
  if (!index.losses.empty())
    caveats.emplace_back("Time in which events were lost stays as it was.");
  return caveats;
}

std::string describe_what_if(const Explanation& explanation, const replay::WhatIf& what_if) {
  if (what_if.advice) return describe_advice(explanation, *what_if.advice);
  if (what_if.changes.empty()) return "";
  std::vector<std::string> changes;
  changes.reserve(what_if.changes.size());
  for (const replay::Change& change : what_if.changes) changes.push_back(describe_change(change));
  std::string text = fmt::format("\nIf {}:", fmt::join(changes, ", and "));
  for (const Prediction& prediction : what_if.predictions | std::views::take(kMostStreams))
    text += '\n' + describe_prediction(explanation, prediction);
  return text + note_the_rest(what_if.predictions.size(), kMostStreams);
}

}  // namespace weft::explain
