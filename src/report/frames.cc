#include "report/frames.h"

#include "analysis/explain/report/stream_words.h"
#include "report/frame_causes.h"

namespace weft::report {
namespace {

using explain::SlowFrame;
using explain::Stream;
using explain::Unit;
using explain::UnitId;

/// Frames that were on time get causes while they take no more than this part of the room.
constexpr size_t kPartForOthers = 4;

/// The page's status after those of FrameStatus.
constexpr int kUnended = 4;

/// Of too many steps, short neighbours become one, which is named for the longest of them.
std::vector<explain::Step> coarsen(std::vector<explain::Step> path, size_t most) {
  if (path.size() <= most) return path;
  const Duration grain =
      (path.back().ts + path.back().dur - path.front().ts) / static_cast<Duration>(most / 2) + 1;
  std::vector<explain::Step> coarse;
  Duration longest = 0;
  for (const explain::Step& step : path) {
    if (coarse.empty() || coarse.back().dur + step.dur > grain) {
      coarse.push_back(step);
      longest = step.dur;
      continue;
    }
    coarse.back().dur += step.dur;
    if (step.dur > longest) coarse.back().activity = step.activity;
    longest = std::max(longest, step.dur);
  }
  return coarse;
}

}  // namespace

Duration time_open(const Trace& trace, const Unit& unit) {
  return unit.status == FrameStatus::kIncomplete ? std::max<Duration>(0, trace.end - unit.ts)
                                                 : unit.dur;
}

Frames::Frames(Model& model)
    : model_(model),
      units_(model.explanation.index().units),
      is_late_(units_.all.size()),
      units_by_frame_(model.trace.frames.size()) {
  for (size_t i = 0; i < units_.all.size(); ++i) {
    const Unit& unit = units_.all[i];
    if (unit.frame) units_by_frame_[unit.frame.index()] = UnitId(i);
    is_late_[i] = unit.is_complete() && model.explanation.is_slow(UnitId(i));
  }
  for (const Stream& stream : model.explanation.streams()) {
    streams_[stream.name] = &stream;
    for (const UnitId id : stream.unended) is_late_[id.index()] = true;
    if (!stream.unended.empty()) {
      const Timestamp ts = units_[stream.unended.front()].ts;
      worth_detail_.push_back({ts, ts + stream.typical.value_or(0)});
    }
  }
  explain_late_frames();
  explain_other_frames();
  choose_frames();
}

void Frames::explain(const Stream& stream, const SlowFrame& frame) {
  if (explained_.contains(frame.unit)) return;
  std::vector<explain::Step> path =
      coarsen(model_.explanation.path_of(frame), model_.budget.steps_of_one_path());
  steps_ += path.size();
  explained_.emplace(frame.unit, Explained{&stream, frame, std::move(path)});

  const Unit& unit = units_[frame.unit];
  const Duration margin = std::min(unit.dur, stream.typical.value_or(0));
  worth_detail_.push_back({unit.ts - margin, unit.end() + margin});
  if (frame.cause.origin && frame.cause.origin != frame.unit)
    worth_detail_.push_back({units_[frame.cause.origin].ts, units_[frame.cause.origin].end()});
}

/// First those that the verdict names, and then the latest.
void Frames::explain_late_frames() {
  std::vector<std::pair<const Stream*, const SlowFrame*>> named;
  std::vector<std::pair<const Stream*, const SlowFrame*>> late;
  for (const Stream& stream : model_.explanation.streams()) {
    const explain::StreamWords words(model_.explanation, stream);
    if (!stream.typical_misses.empty()) named.emplace_back(&stream, &words.most_typical_miss());
    for (const explain::Pattern& pattern : stream.patterns | std::views::take(kMostFindings))
      named.emplace_back(&stream, &words.lead_of(pattern));
    for (const SlowFrame& frame : stream.slow) late.emplace_back(&stream, &frame);
  }
  std::ranges::stable_sort(late, std::greater(),
                           [](const auto& entry) { return entry.second->excess; });
  named.insert(named.end(), late.begin(), late.end());
  for (const auto& [stream, frame] : named) {
    if (explained_.size() >= model_.budget.explained_frames() ||
        steps_ >= model_.budget.path_steps())
      return;
    explain(*stream, *frame);
  }
}

/// The longest first, since those are the ones that get clicked.
void Frames::explain_other_frames() {
  std::vector<UnitId> others;
  for (size_t i = 0; i < units_.all.size(); ++i) {
    if (units_.all[i].is_complete() && !explained_.contains(UnitId(i))) others.emplace_back(i);
  }
  std::ranges::stable_sort(others, std::greater(), [&](UnitId id) { return units_[id].dur; });
  const size_t late_intervals = worth_detail_.size();
  for (const UnitId id : others) {
    if (explained_.size() >= model_.budget.explained_frames() / kPartForOthers ||
        steps_ >= model_.budget.path_steps() / kPartForOthers) {
      break;
    }
    const Stream& stream = *streams_.at(units_[id].stream);
    explain(stream, model_.explanation.explain(id));
  }
  if (late_intervals != 0) worth_detail_.resize(late_intervals);
}

/// Of too many, the longest and the shortest of each stretch keep the shape of the plot.
void Frames::choose_frames() {
  const size_t count = units_.all.size();
  const size_t most = model_.budget.frames();
  std::vector<bool> is_kept(count, count <= most);
  for (const auto& [id, explained] : explained_) is_kept[id.index()] = true;
  for (const auto& [name, stream] : streams_) {
    if (!stream->unended.empty()) is_kept[stream->unended.front().index()] = true;
  }
  if (count > most) {
    std::map<StringId, std::vector<UnitId>> members;
    for (size_t i = 0; i < count; ++i) members[units_.all[i].stream].emplace_back(i);
    const size_t stride = 2 * count / most + 1;
    for (const auto& [stream, ids] : members) {
      for (size_t first = 0; first < ids.size(); first += stride) {
        const auto [shortest, longest] =
            std::ranges::minmax(std::span(ids).subspan(first, std::min(stride, ids.size() - first)),
                                {}, [&](UnitId id) { return units_[id].dur; });
        is_kept[shortest.index()] = is_kept[longest.index()] = true;
      }
    }
  }
  positions_.assign(count, kNone);
  for (size_t i = 0; i < count; ++i) {
    if (!is_kept[i]) continue;
    positions_[i] = std::ssize(kept_);
    kept_.emplace_back(i);
  }
}

int64_t Frames::link(FrameId frame, TaskId task) const {
  if (units_.source == explain::UnitSource::kFrames && frame) return link(frame);
  const auto of_task = units_.of_task[task.index()];
  return of_task.empty() ? kNone : link(of_task.front());
}

int64_t Frames::link(const TrackWork& work) const {
  const Trace& trace = model_.trace;
  if (work.kind == TrackWork::Kind::kTarget) {
    const auto later = model_.explanation.index().engine_runs.since(work.track.index(), work.ts);
    const TaskRun run = later.empty() ? TaskRun() : trace.task_runs[later.front()];
    if (run.task_id && run.ts < work.ts + work.dur)
      return link(trace.tasks[run.task_id].frame_id, run.task_id);
  }
  if (units_.source == explain::UnitSource::kFrames || work.task)
    return link(work.frame, work.task);
  const ThreadId thread = trace.tracks[work.track].utid;
  const auto turn = model_.explanation.index().turns.at(thread.index(), work.ts + 1).id;
  return turn ? link(units_.turns[turn].unit) : kNone;
}

void Frames::write(Rows& rows) const {
  FrameCauses causes(model_, *this, rows);
  std::vector<FrameCauses::Entry> entries;
  for (const UnitId id : kept_) {
    const auto found = explained_.find(id);
    entries.push_back(
        found == explained_.end()
            ? FrameCauses::Entry()
            : causes.add(*found->second.stream, found->second.frame, found->second.path));
  }
  causes.write();

  Columns& columns = model_.columns;
  const auto add = [&](const char* name, Coding coding, auto value_of) {
    columns.add("frames", name, coding, kept_,
                [&](UnitId id) { return std::invoke(value_of, units_[id]); });
  };
  add("stream", Coding::kPlain, [&](const Unit& unit) {
    return streams_.at(unit.stream) - model_.explanation.streams().data();
  });
  add("number", Coding::kDelta, &Unit::number);
  add("ts", Coding::kDelta, [&](const Unit& unit) { return model_.time(unit.ts); });
  add("dur", Coding::kPlain, [&](const Unit& unit) { return time_open(model_.trace, unit); });
  add("deadline", Coding::kDelta, [](const Unit& unit) { return unit.deadline.value_or(0); });
  columns.add("frames", "status", Coding::kPlain, kept_, [&](UnitId id) {
    if (!units_[id].is_complete())
      return is_late(id) ? kUnended : static_cast<int>(units_[id].status);
    return static_cast<int>(is_late(id) ? FrameStatus::kMissed : FrameStatus::kOk);
  });
  using Entry = FrameCauses::Entry;
  columns.add("frames", "finding", Coding::kLink, entries, &Entry::finding);
  columns.add("frames", "excess", Coding::kPlain, entries, &Entry::excess);
  columns.add("frames", "causes", Coding::kPlain, entries, &Entry::causes);
  columns.add("frames", "steps", Coding::kPlain, entries, &Entry::steps);
}

}  // namespace weft::report
