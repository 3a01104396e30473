#include "report/frames.h"

#include "analysis/explain/report/drop_words.h"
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

/// Of a frame: by excess, and as many again by time. The page shows the others as one.
constexpr ptrdiff_t kMostCauses = 5;

/// The page's status after those of FrameStatus.
constexpr int kUnended = 4;

}  // namespace

Duration time_open(const Trace& trace, const Unit& unit) {
  return unit.status == FrameStatus::kIncomplete ? std::max<Duration>(0, trace.end - unit.ts)
                                                 : unit.dur;
}

Frames::Frames(Model& model)
    : model_(model), units_(model.explanation.index().units), is_late_(units_.all.size()) {
  for (size_t i = 0; i < units_.all.size(); ++i)
    is_late_[i] = units_.all[i].is_complete() && model.explanation.is_slow(UnitId(i));
  for (const Stream& stream : model.explanation.streams()) {
    streams_[stream.name] = &stream;
    for (const UnitId id : stream.unended) is_late_[id.index()] = true;
    const std::vector<explain::DropPattern> patterns = group_drops(units_, stream);
    for (const explain::DropPattern& pattern : patterns | std::views::take(kMostFindings)) {
      const UnitId first = named_drops_.emplace_back(pattern.worst->frames.front());
      const Timestamp ts = units_[first].ts;
      worth_detail_.push_back({ts, ts + stream.typical.value_or(0)});
    }
    for (const explain::Drop& drop : stream.drops) {
      for (const UnitId id : drop.frames) {
        if (drops_.size() < model.budget.explained_frames()) drops_[id] = &drop;
      }
    }
  }
  explain_late_frames();
  explain_other_frames();
  choose_frames();
}

void Frames::explain(const Stream& stream, const SlowFrame& frame) {
  if (explained_.contains(frame.unit)) return;
  std::vector<explain::Step> path =
      model_.explanation.path_of(frame, model_.budget.steps_of_one_path());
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
  const size_t most = model_.budget.explained_frames() / kPartForOthers;
  const auto has_room = [&] {
    return explained_.size() < most && steps_ < model_.budget.path_steps() / kPartForOthers;
  };
  if (!has_room()) return;
  const auto ids = std::views::iota(size_t{0}, units_.all.size()) |
                   std::views::transform([](size_t position) { return UnitId(position); });
  std::vector<UnitId> longest(std::min(most, ids.size()));
  const auto rank_of = [&](UnitId id) {
    return std::tuple(!units_[id].is_complete(), -units_[id].dur, id);
  };
  std::ranges::partial_sort_copy(ids, longest, {}, rank_of, rank_of);

  const size_t late_intervals = worth_detail_.size();
  for (const UnitId id : longest) {
    if (!has_room() || !units_[id].is_complete()) break;
    if (explained_.contains(id)) continue;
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
  for (const UnitId id : named_drops_) is_kept[id.index()] = true;
  if (count > most) {
    const size_t stride = 2 * count / most + 1;
    for (const std::vector<UnitId>& ids : units_.streams) {
      for (size_t first = 0; first < ids.size(); first += stride) {
        const auto [shortest, longest] =
            std::ranges::minmax(std::span(ids).subspan(first, std::min(stride, ids.size() - first)),
                                {}, [&](UnitId id) { return units_[id].dur; });
        is_kept[shortest.index()] = is_kept[longest.index()] = true;
      }
    }
  }
  positions_.resize(count);
  for (size_t i = 0; i < count; ++i) {
    if (!is_kept[i]) continue;
    positions_[i] = Id<Frames>(kept_.size());
    kept_.emplace_back(i);
  }
}

void Frames::find_causes() {
  for (auto& [id, explained] : explained_) {
    std::vector<explain::Cause> causes = model_.explanation.causes_of(explained.frame);
    if (std::ssize(causes) > 2 * kMostCauses) {
      const auto rest = causes.begin() + kMostCauses;
      std::ranges::stable_sort(rest, causes.end(), std::greater(), &explain::Cause::dur);
      causes.resize(2 * kMostCauses);
      std::ranges::stable_sort(causes, std::greater(), &explain::Cause::excess);
    }
    explained.causes.assign(causes.begin(), causes.end());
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
    FrameCauses::Entry& entry = entries.emplace_back();
    if (found != explained_.end()) {
      const Explained& own = found->second;
      entry = causes.add(*own.stream, own.frame, own.causes, own.path);
    } else if (const auto drop = drops_.find(id); drop != drops_.end()) {
      entry.finding =
          link_to(model_.text(explain::DropWords(model_.explanation).finding(*drop->second)));
    }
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
  add("lateStart", Coding::kPlain, &Unit::late_start);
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
