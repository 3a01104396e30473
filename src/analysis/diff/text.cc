#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "analysis/diff/report.h"
#include "analysis/labels.h"
#include "analysis/text_table.h"
#include "base/text.h"

namespace weft::diff {
namespace {

constexpr size_t kLongestList = 10;

using Row = std::vector<std::string>;

std::string percent(double share) {
  const double tenths = std::round(1000 * share) + 0.0;  // adding 0 turns -0 into 0
  return fmt::format("{:+.{}f}%", tenths / 10, std::abs(tenths) < 1000 ? 1 : 0);
}

std::string signed_time(double ns) {
  return (ns < 0 ? "-" : "+") + format_duration(std::llround(std::abs(ns)));
}

std::string interval(const Estimate& estimate, std::string (*format)(double) = percent) {
  return fmt::format("{} ({} to {})", format(estimate.value), format(estimate.low),
                     format(estimate.high));
}

std::string time_of(const Side& side) { return side.time ? format_duration(*side.time) : "-"; }

bool changed(const Comparison& comparison) {
  return comparison.verdict == Verdict::kSlower || comparison.verdict == Verdict::kFaster;
}

bool is_unclear(const Comparison& comparison) {
  return comparison.verdict == Verdict::kSlowerOrMachine ||
         comparison.verdict == Verdict::kFasterOrMachine;
}

bool came_or_went(const Comparison& comparison) {
  return comparison.verdict == Verdict::kAppeared || comparison.verdict == Verdict::kVanished;
}

class Report {
 public:
  explicit Report(const Diff& diff) : diff_(diff) {}

  std::string text() const {
    return headline() + streams() +
           times("Changed", [](const Comparison& row) { return row.own && changed(row); }) +
           times("Changed, but the machine could have done it", is_unclear) + waits() + counts() +
           versions() + footing();
  }

  std::string subject(const Comparison& comparison) const {
    std::string name = label(comparison.name);
    if (!comparison.category.empty()) name += " [" + label(comparison.category) + "]";
    switch (comparison.measure) {
      case Measure::kSelf: break;
      case Measure::kExecution: name = "task " + name; break;
      case Measure::kSliceTotal: name = "all of " + name; break;
      case Measure::kTaskTotal: name = "all of task " + name; break;
      case Measure::kQueue: name = "queue of task " + name; break;
      case Measure::kCompletion: name = "completion of task " + name; break;
      case Measure::kRunnable: name = "waiting for a CPU in " + name; break;
      case Measure::kBlocked: name = "blocked in " + name; break;
      case Measure::kFrame: return "a typical frame of " + name;
      case Measure::kFrameTail: return "the tail of " + name;
      case Measure::kFrameRunnable: return "waiting for a CPU during a frame of " + name;
    }
    if (!comparison.stream) return diff_.streams.empty() ? name : name + ", outside frames";
    return diff_.streams.size() > 1 ? name + ", for " + label(*comparison.stream) : name;
  }

  std::string headline() const {
    const auto first = std::ranges::find_if(diff_.comparisons, [](const Comparison& row) {
      return row.own && changed(row) && !row.takes_up_slack;
    });
    const bool any = first != diff_.comparisons.end();
    const std::string limit = fmt::format("{:g}%", 100 * diff_.fail_over.value_or(0));
    switch (diff_.gate) {
      case Gate::kNothingCompared: return "Nothing could be compared\n";
      case Gate::kRegression: return "Regression over " + limit + ": " + sentence(*first);
      case Gate::kUnclear: return "Unclear: " + doubt();
      case Gate::kPassed:
        return "No regression over " + limit + (any ? "; " + sentence(*first) : "\n");
      case Gate::kOff: break;
    }
    if (any) return "Changed: " + sentence(*first);
    for (const StreamComparison& stream : diff_.streams) {
      if (!stream.late_change || !stream.late_change->excludes_zero()) continue;
      const auto late = [](const FrameCounts& counts) {
        return fmt::format("{} of {}", format_count(counts.missed + counts.dropped),
                           format_count(counts.frames));
      };
      return fmt::format("Changed: late frames of {} went from {} to {}\n", label(stream.name),
                         late(stream.before), late(stream.after));
    }
    return std::ranges::any_of(diff_.comparisons, is_unclear)
               ? "Times changed, but by no more than the machine could cause\n"
               : "No change in time that these runs can show\n";
  }

 private:
  std::string sentence(const Comparison& comparison) const {
    const Estimate& own = *comparison.own;
    std::string text =
        fmt::format("{} is {:.1f}% {} ({} to {})", subject(comparison), 100 * std::abs(own.value),
                    own.value > 0 ? "slower" : "faster", percent(own.low), percent(own.high));
    if (comparison.basis != Basis::kNone) return text + "\n";
    return text + "\n  No other work shows the machine's speed, so this may be the machine.\n";
  }

  /// Frames say most, so they go first.
  std::string doubt() const {
    auto row = std::ranges::find_if(diff_.comparisons, [](const Comparison& comparison) {
      return comparison.unclear && comparison.measure == Measure::kFrame;
    });
    if (row == diff_.comparisons.end())
      row = std::ranges::find_if(diff_.comparisons, &Comparison::unclear);
    if (row->change->value <= *diff_.fail_over) {
      return subject(*row) +
             " fell behind the rest, which got faster; that is a regression only if the machine "
             "did that\n";
    }
    return fmt::format("{} took {:.1f}% longer, but a slower machine would look the same\n",
                       subject(*row), 100 * row->change->value);
  }

  std::string frame_time(const StreamComparison& stream, Measure measure, const char* title) const {
    const auto found = std::ranges::find_if(diff_.comparisons, [&](const Comparison& row) {
      return row.measure == measure && row.name == stream.name;
    });
    if (found == diff_.comparisons.end() || (!found->before.time && !found->after.time)) return "";
    return fmt::format("  {} {} -> {}{}\n", title, time_of(found->before), time_of(found->after),
                       found->change ? ", " + interval(*found->change) : "");
  }

  std::string streams() const {
    std::string text;
    for (const StreamComparison& stream :
         std::span(diff_.streams).first(std::min(diff_.streams.size(), kLongestList))) {
      const auto pair = [&](uint64_t FrameCounts::* count, const char* what) {
        if (stream.before.*count + stream.after.*count == 0) return std::string();
        return fmt::format("{} -> {} {}", format_count(stream.before.*count),
                           format_count(stream.after.*count), what);
      };
      text += fmt::format("\n{}: {}\n", label(stream.name), pair(&FrameCounts::frames, "frames"));
      text += frame_time(stream, Measure::kFrame, "typical");
      text += frame_time(stream, Measure::kFrameTail, "tail");
      Row late = {pair(&FrameCounts::missed, "missed"), pair(&FrameCounts::dropped, "dropped")};
      std::erase(late, "");
      if (late.empty()) continue;
      if (stream.late_change)
        late.push_back(interval(*stream.late_change) + " of those that ended");
      text += fmt::format("  {}\n", fmt::join(late, ", "));
    }
    return text + note_the_rest(diff_.streams.size(), kLongestList);
  }

  /// Figures come first and the name last, so that a long name moves nothing.
  std::string section(std::string_view title, Row headings, auto belongs, auto row_of) const {
    TextTable table(std::vector(headings.size(), TextTable::Align::kRight), "  ");
    table.align(headings.size() - 1, TextTable::Align::kLeft);
    table.add_row(std::move(headings));
    size_t rows = 0;
    for (const Comparison& comparison : diff_.comparisons) {
      if (belongs(comparison) && ++rows <= kLongestList) table.add_row(row_of(comparison));
    }
    if (rows == 0) return "";
    return fmt::format("\n{}\n{}{}", title, table.take_text(), note_the_rest(rows, kLongestList));
  }

  std::string times(std::string_view title, bool (*belongs)(const Comparison&)) const {
    return section(title, {"old", "new", "measured", "without the machine", "name"}, belongs,
                   [&](const Comparison& row) -> Row {
                     const char* note = row.regression       ? " (regression)"
                                        : row.takes_up_slack ? " (takes up slack)"
                                                             : "";
                     return {time_of(row.before), time_of(row.after), percent(row.change->value),
                             interval(*row.own), subject(row) + note};
                   });
  }

  std::string waits() const {
    return section(
        "Waits", {"old", "new", "change", "name"},
        [](const Comparison& row) { return is_wait(row.measure) && changed(row); },
        [&](const Comparison& row) -> Row {
          return {time_of(row.before), time_of(row.after), interval(*row.change_ns, signed_time),
                  subject(row)};
        });
  }

  std::string counts() const {
    const auto count_of = [](const Side& side) {
      if (side.count == 0) return std::string("none");
      return fmt::format(
          "{}, {}",
          side.per_frame ? fmt::format("{:g} a frame", std::round(*side.per_frame * 1000) / 1000)
                         : format_count(side.count, "time"),
          time_of(side));
    };
    return section(
        "Appeared, vanished or changed in number", {"old", "new", "name"},
        [](const Comparison& row) {
          return is_operator(row.measure) && (came_or_went(row) || row.count_changed);
        },
        [&](const Comparison& row) -> Row {
          return {count_of(row.before), count_of(row.after), subject(row)};
        });
  }

  std::string versions() const {
    const auto list = [](Row values) {
      std::ranges::transform(values, values.begin(), label);
      return values.empty() ? "(not recorded)" : fmt::to_string(fmt::join(values, ", "));
    };
    std::string text = diff_.versions.empty() ? "" : "\nVersions\n";
    for (const VersionChange& version : diff_.versions) {
      text += fmt::format("  {}: {} -> {}\n", label(version.name), list(version.old_values),
                          list(version.new_values));
    }
    return text;
  }

  std::string footing() const {
    const auto compared = static_cast<uint64_t>(std::ranges::count_if(
        diff_.comparisons, [](const Comparison& row) { return row.change_ns.has_value(); }));
    const auto rare = static_cast<uint64_t>(
        std::ranges::count(diff_.comparisons, Verdict::kTooFew, &Comparison::verdict));
    std::string text = "\nCompared " + format_count(compared, "timing");
    if (rare > 0) text += fmt::format("; {} had too few samples", format_count(rare));
    text += diff_.versions.empty() ? ". No recorded version differs.\n" : ".\n";
    if (diff_.common_change) {
      text += fmt::format(
          "Common to the operators: {}, from the machine or from a change to them all.\n",
          percent(*diff_.common_change));
    }
    return text;
  }

  const Diff& diff_;
};

}  // namespace

std::string as_text(const Diff& diff) { return Report(diff).text(); }

std::string headline_of(const Diff& diff) { return Report(diff).headline(); }

std::string subject_of(const Diff& diff, const Comparison& comparison) {
  return Report(diff).subject(comparison);
}

}  // namespace weft::diff
