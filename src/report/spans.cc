#include "report/spans.h"

namespace weft::report {
namespace {

constexpr size_t kMostLanes = 128;

class SpanLayout {
 public:
  SpanLayout(const Model& model, const Frames& frames, const Detail& detail, Rows& rows)
      : model_(model), trace_(model.trace), frames_(frames), detail_(detail), rows_(rows) {}

  /// How finely the summary is cut depends on how many lanes it turns out to have, so a trace
  /// that needs one is first laid out with the coarsest.
  Spans lay_out() && {
    if (!detail_.is_whole()) {
      is_trial_ = true;
      add_all();
      size_t lanes = 1;
      for (const RowLanes& row : lanes_) {
        for (const std::vector<Lane>& band : row) lanes += band.size();
      }
      // Each stretch has a summary, and a span that reaches out of it.
      stretches_ = model_.budget.summary_spans() / (2 * lanes) + 1;
      lanes_.clear();
      is_in_full_.clear();
      is_trial_ = false;
    }
    add_all();
    return {std::move(lanes_), std::move(is_in_full_)};
  }

 private:
  void add_all() {
    add_frames();
    add_work();
    add_tasks();
    add_kernel();
    add_marks();
  }

  /// What encloses comes first, so the first free lane is its depth. Returns whether it stays
  /// whole.
  bool add(RowId row, Band band, Span span) {
    if (row.index() >= lanes_.size()) lanes_.resize(rows_.size());
    std::vector<Lane>& lanes = lanes_[row.index()][static_cast<size_t>(band)];
    auto lane =
        std::ranges::find_if(lanes, [&](const Lane& one) { return one.is_free_at(span.ts); });
    if (lane == lanes.end()) {
      if (lanes.size() < kMostLanes) lanes.emplace_back();
      lane = std::prev(lanes.end());
    }
    if (is_trial_) {
      lane->summarise(span, 0);
      return false;
    }
    const bool is_detailed = detail_.touches(span.ts, span.ts);
    const bool is_in_full = is_detailed && lane - lanes.begin() + 1 < std::ptrdiff_t{kMostLanes};
    if (!is_in_full) span.flags |= Span::kOutsideDetail;
    if (is_detailed || detail_.touches(span.ts, span.end()) ||
        stretch_of(span.ts) != stretch_of(span.end())) {
      lane->add(span);
    } else {
      lane->summarise(span, stretch_of(span.ts));
    }
    return is_in_full;
  }

  size_t stretch_of(Timestamp ts) const { return detail_.stretch_of(ts, stretches_); }

  void add_frames() {
    const explain::Units& units = model_.explanation.index().units;
    for (size_t i = 0; i < units.all.size(); ++i) {
      const explain::Unit& unit = units.all[i];
      const bool is_open = unit.status == FrameStatus::kIncomplete;
      add(rows_.of_stream(unit.stream), Band::kSpans,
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
      const int flags = (work.incomplete ? Span::kIncomplete : 0) |
                        (work.kind == TrackWork::Kind::kRun ? Span::kRun : 0);
      is_in_full_.push_back(
          add(rows_.of_track(work.track), Band::kSpans,
              {work.ts, work.dur, span_kind_of(work), static_cast<uint8_t>(flags), 0, work.name,
               work.category, work.task, frames_.link(work), work.slice, work.args}));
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
  const Detail& detail_;
  Rows& rows_;
  bool is_trial_ = false;
  size_t stretches_ = 1;
  std::vector<RowLanes> lanes_;
  std::vector<bool> is_in_full_;
};

}  // namespace

SpanKind span_kind_of(const TrackWork& work) {
  switch (work.kind) {
    case TrackWork::Kind::kOperator: return SpanKind::kOperator;
    case TrackWork::Kind::kRun: return SpanKind::kTask;
    case TrackWork::Kind::kTarget: return SpanKind::kTarget;
    case TrackWork::Kind::kScope: break;
  }
  return SpanKind::kScope;
}

Spans lay_out_spans(const Model& model, const Frames& frames, const Detail& detail, Rows& rows) {
  return SpanLayout(model, frames, detail, rows).lay_out();
}

}  // namespace weft::report
