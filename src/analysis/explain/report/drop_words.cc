#include "analysis/explain/report/drop_words.h"

#include <fmt/core.h>

#include <array>
#include <map>

#include "analysis/explain/pipelines/stated.h"
#include "analysis/explain/report/cause_words.h"
#include "analysis/explain/report/words.h"

namespace weft::explain {

std::vector<DropPattern> group_drops(const Units& units, const Stream& stream) {
  const auto has_no_end = [&](const Drop& drop) {
    return units[drop.frames.front()].status == FrameStatus::kIncomplete;
  };
  std::vector<DropPattern> patterns;
  std::map<std::pair<bool, Blame>, size_t> positions;
  for (const Drop& drop : stream.drops) {
    const auto [position, is_new] =
        positions.try_emplace({has_no_end(drop), drop.causes.front().blame}, patterns.size());
    DropPattern& pattern = is_new ? patterns.emplace_back() : patterns[position->second];
    pattern.drops.push_back(&drop);
    pattern.frames += drop.frames.size();
    if (is_new || drop.frames.size() > pattern.worst->frames.size()) pattern.worst = &drop;
  }
  std::ranges::stable_sort(patterns, std::greater(), [&](const DropPattern& pattern) {
    return std::pair(has_no_end(*pattern.worst), pattern.frames);
  });
  return patterns;
}

std::string describe_mishaps(const Trace& trace, StringId stream) {
  constexpr size_t kShown = 4;
  constexpr std::array<std::string_view, 4> kSentences = {
      "Queue {} was full, and held up {}", "Queue {} was full, and dropped {}",
      "{} dropped {} for being late", "{} left out {} by design"};
  const std::vector<Mishap> mishaps = find_mishaps(trace, stream);
  std::string text;
  for (const Mishap& mishap : mishaps | std::views::take(kShown)) {
    text += fmt::format(fmt::runtime(kSentences[static_cast<size_t>(mishap.kind)]),
                        label(trace.strings[mishap.element]),
                        format_count(mishap.frames.size(), "frame"));
    text += fmt::format(": {}.\n", list_numbers(mishap.frames));
  }
  return text + note_the_rest(mishaps.size(), kShown);
}

bool DropWords::is_delay(const Drop& drop) const {
  return !drop.is_usual_work && units_[drop.witness].status != FrameStatus::kIncomplete;
}

std::string DropWords::describe_frames(const Drop& drop) const {
  const Unit first = units_[drop.frames.front()];
  if (first.status == FrameStatus::kIncomplete) {
    const size_t others = drop.frames.size() - 1;
    return fmt::format("Frame {} never ended, though the trace goes on for {}{}", first.number,
                       format_duration(trace_.end - first.ts),
                       others == 0 ? "" : "; nor did " + format_count(others, "later frame"));
  }
  if (drop.frames.size() == 1) return fmt::format("Frame {} was dropped", first.number);
  std::vector<int64_t> numbers;
  numbers.reserve(drop.frames.size());
  for (const UnitId id : drop.frames) numbers.push_back(units_[id].number);
  return fmt::format("Frames {} were dropped", list_numbers(numbers));
}

std::string DropWords::describe_last_place(const Drop& drop) const {
  const Lane lane = drop.last_seen.lane;
  if (lane.task)
    return ". It was last in task " + label(trace_.strings[trace_.tasks[lane.task].name]);
  if (!lane.thread) return "";
  return fmt::format(". It was last on {}{}", thread_label(explanation_, lane.thread),
                     drop.last_slice ? ", in " + label(name_of(trace_, drop.last_slice)) : "");
}

std::string DropWords::finding(const Drop& drop) const {
  const Cause& cause = drop.causes.front();
  const Unit witness = units_[drop.witness];
  std::string text = describe_frames(drop) + describe_last_place(drop);
  if (cause.blame.kind == Kind::kUnknown) {
    return text + (cause.activity.doubt == Doubt::kLostEvents
                       ? "; the cause is unknown, since events were lost."
                       : "; nothing in the trace says why.");
  }
  if (drop.witness != drop.frames.front()) {
    text += fmt::format(" while frame {} was {}in the pipeline", witness.number,
                        witness.is_complete() ? "" : "stuck ");
  }
  if (drop.is_usual_work && !cause.activity.is_behind_own_stream()) {
    return fmt::format("{}: probably its usual work is too much for this rate, most of all {}.",
                       text, label(culprit_of(trace_, cause.activity)));
  }
  return fmt::format(
      "{}: {}.", text,
      is_delay(drop) ? headline_of(explanation_, cause) : activity_of(explanation_, cause));
}

std::string DropWords::detail(const Drop& drop, const Cause& cause) const {
  const std::string text =
      is_delay(drop) ? evidence_of(explanation_, cause) : activity_of(explanation_, cause);
  return cause.origin == drop.frames.front()
             ? text
             : fmt::format("{} (in {})", text, frame_label(units_, cause.origin, drop.witness));
}

std::string DropWords::repeats(const DropPattern& pattern) const {
  if (pattern.drops.size() == 1) return "";
  std::vector<int64_t> firsts;
  firsts.reserve(pattern.drops.size());
  for (const Drop* drop : pattern.drops) firsts.push_back(units_[drop->frames.front()].number);
  return fmt::format("It repeats: {} times, at frames {}; {} in all", format_count(firsts.size()),
                     list_numbers(firsts), format_count(pattern.frames, "frame"));
}

}  // namespace weft::explain
