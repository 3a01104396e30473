#include "report/spans.h"

namespace weft::report {
namespace {

constexpr size_t kMostLanes = 128;

class SpanLayout {
 public:
  SpanLayout(const Model& model, const Frames& frames, const Detail& detail, Rows& rows,
             size_t lanes)
      : model_(model),
        trace_(model.trace),
        frames_(frames),
        rows_(rows),
        // In each lane, a stretch has a summary, and a span that reaches out of it.
        stretches_(detail, model.budget.summary_spans() / (2 * lanes) + 1),
        spans_{{}, Works(trace_)} {}

  Spans lay_out() && {
    add_frames();
    add_work();
    add_tasks();
    add_kernel();
    add_marks();
    return std::move(spans_);
  }

 private:
  struct Place {
    Lane& lane;
    bool is_last;  // of all that a row may have
    bool is_free;
  };

  /// The first free lane from `depth` down. What encloses comes first, so it lies above.
  Place take_place(RowId row, Band band, Timestamp ts, Timestamp end, size_t depth = 0) {
    if (row.index() >= spans_.rows.size()) spans_.rows.resize(rows_.size());
    auto& [lanes, ends] = spans_.rows[row.index()][static_cast<size_t>(band)];
    depth = std::min({depth, ends.size(), kMostLanes - 1});
    while (depth < ends.size() && ends[depth] > ts) ++depth;
    const bool is_free = depth < kMostLanes;
    if (!is_free) {
      --depth;
    } else if (depth == ends.size()) {
      lanes.emplace_back();
      ends.push_back(end);
    }
    ends[depth] = std::max(ends[depth], end);
    return {lanes[depth], depth + 1 == kMostLanes, is_free};
  }

  void add(const Place& place, Span span) {
    const Stretches::Stretch& stretch = stretches_.at(span.ts);
    if (!stretch.is_full || place.is_last) span.flags |= Span::kOutsideDetail;
    if (!place.is_free) return place.lane.merge_into_last(span);
    const bool stays_whole = stretch.is_full || span.end() >= stretch.time.to;
    place.lane.add(span, stays_whole ? nullptr : &stretch);
  }

  void add(RowId row, Band band, const Span& span) {
    add(take_place(row, band, span.ts, span.end()), span);
  }

  void add_frames() {
    const explain::Units& units = model_.explanation.index().units;
    for (size_t i = 0; i < units.all.size(); ++i) {
      const explain::Unit& unit = units.all[i];
      const bool is_open = unit.status == FrameStatus::kIncomplete;
      add(rows_.of_stream(unit.stream, units.name_of(unit.stream)), Band::kSpans,
          {.ts = unit.ts,
           .dur = time_open(trace_, unit),
           .kind = SpanKind::kFrame,
           .flags = is_open ? uint8_t{Span::kIncomplete} : uint8_t{},
           .name = unit.stream,
           .frame = frames_.link(explain::UnitId(i))});
    }
    for (const FrameScope scope : trace_.frame_scopes.rows()) {
      if (!scope.frame_id) continue;
      add(rows_.of_track(scope.track_id), Band::kTurns,
          {.ts = scope.ts,
           .dur = scope.dur,
           .kind = SpanKind::kTurn,
           .name = trace_.frames[scope.frame_id].stream,
           .frame = frames_.link(scope.frame_id)});
    }
  }

  void add_work() {
    for_each_work(trace_, [this](const TrackWork& work) {
      const WorkId id = spans_.works.add(work);
      const Place place =
          take_place(rows_.of_track(work.track), Band::kSpans, work.ts, work.ts + work.dur,
                     work.slice ? trace_.slices[work.slice].depth : 0);
      if (stretches_.at(work.ts).is_full && !place.is_last) return place.lane.add(id);
      spans_.works.put_outside_detail(id);
      add(place, span_of(work, id));
    });
    for (const Stall stall : trace_.stalls.rows()) {
      add(rows_.of_track(stall.track_id), Band::kStrip,
          {.ts = stall.ts,
           .dur = stall.dur,
           .kind = SpanKind::kStall,
           .detail = static_cast<uint8_t>(stall.kind),
           .task = stall.task_id});
    }
  }

  /// A task that is nothing but its run needs no second span.
  void add_tasks() {
    std::vector<std::pair<Timestamp, TaskId>> order;
    for (const TaskId id : trace_.tasks.ids()) {
      const Task task = trace_.tasks[id];
      const auto [first, last] = life_of(task);
      const bool has_run = !model_.explanation.index().task_runs.all(id.index()).empty();
      if (first && (!has_run || first != task.start_ts || last != task.finish_ts))
        order.emplace_back(*first, id);
    }
    std::ranges::sort(order);
    for (const auto& [first, id] : order) {
      const Task task = trace_.tasks[id];
      add(rows_.of_tasks_on(task.device), Band::kSpans,
          {.ts = first,
           .dur = *life_of(task).second - first,
           .kind = SpanKind::kTaskLife,
           .name = task.name,
           .task = id,
           .frame = frames_.link(task.frame_id, id),
           .args = task.arg_set_id});
    }
  }

  void add_kernel() {
    for (const Sched row : trace_.sched.rows()) {
      if (!row.utid) continue;
      add(rows_.of_cpu(row.cpu), Band::kSpans,
          {.ts = row.ts, .dur = row.dur, .kind = SpanKind::kSched, .thread = row.utid});
    }
    for (const ThreadState row : trace_.thread_states.rows()) {
      add(rows_.of_thread(row.utid), Band::kStrip,
          {.ts = row.ts,
           .dur = row.dur,
           .kind = SpanKind::kState,
           .detail = static_cast<uint8_t>(model_.explanation.index().state_of(row)),
           .name = row.state,
           .thread = row.waker_utid});
    }
    for (const Interrupt row : trace_.interrupts.rows()) {
      add(rows_.of_cpu(row.cpu), Band::kStrip,
          {.ts = row.ts, .dur = row.dur, .kind = SpanKind::kInterrupt, .name = row.name});
    }
  }

  void add_marks() {
    for (const Instant row : trace_.instants.rows()) {
      add(rows_.of_track(row.track_id), Band::kMarks,
          {.ts = row.ts,
           .kind = SpanKind::kInstant,
           .name = row.name,
           .category = row.category,
           .args = row.arg_set_id});
    }
    for (const KernelEvent row : trace_.kernel_events.rows()) {
      add(rows_.of_cpu(row.cpu), Band::kMarks,
          {.ts = row.ts,
           .kind = SpanKind::kKernelEvent,
           .name = row.name,
           .category = row.category,
           .args = row.arg_set_id});
    }
    for (const Log row : trace_.logs.rows()) {
      add(rows_.of_logs_from(row.track_id), Band::kMarks,
          {.ts = row.ts,
           .kind = SpanKind::kLog,
           .detail = static_cast<uint8_t>(row.level),
           .name = row.message,
           .category = row.source});
    }
  }

  const Model& model_;
  const Trace& trace_;
  const Frames& frames_;
  Rows& rows_;
  Stretches stretches_;
  Spans spans_;
};

/// One for each track, and one more for each level of its slices.
size_t guess_lanes(const Trace& trace) {
  std::vector<uint16_t> depths(trace.tracks.size());
  for (const Slice slice : trace.slices.rows()) {
    if (uint16_t& deepest = depths[slice.track_id.index()]; slice.depth > deepest)
      deepest = slice.depth;
  }
  size_t lanes = 1;
  for (const size_t deepest : depths) lanes += std::min(deepest + 1, kMostLanes);
  return lanes;
}

}  // namespace

// How finely the summary is cut depends on how many lanes there turn out to be.
Spans lay_out_spans(const Model& model, const Frames& frames, const Detail& detail, Rows& rows) {
  for (size_t expected = detail.is_whole() ? 1 : guess_lanes(model.trace);;) {
    Spans spans = SpanLayout(model, frames, detail, rows, expected).lay_out();
    size_t lanes = 0;
    size_t count = 0;
    for (const BandLanes& band : spans.rows | std::views::join) {
      lanes += band.lanes.size();
      for (const Lane& lane : band.lanes) count += lane.size();
    }
    const size_t room = model.budget.detailed_events() + model.budget.summary_spans();
    if (detail.is_whole() || lanes <= expected || count <= room) return spans;
    expected = lanes;
  }
}

}  // namespace weft::report
