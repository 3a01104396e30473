#include <fmt/core.h>

#include "report/spans.h"
#include "trace/titles.h"

namespace weft::report {
namespace {

/// Beyond this, the page's numbers skip integers.
constexpr int64_t kGreatestExact = int64_t{1} << 51;

std::string_view state_in_words(std::string_view state) {
  if (state == kRunnableState) return "Runnable";
  if (state == kPreemptedState) return "Preempted";
  if (state == "S" || state == "I") return "Sleeping";
  return state == "D" ? "Blocked" : state;
}

class SpanTables {
 public:
  SpanTables(Model& model, Rows& rows)
      : model_(model),
        trace_(model.trace),
        rows_(rows),
        task_positions_(trace_.tasks.size(), kNone) {}

  void write(const std::vector<RowLanes>& rows) {
    write_lanes(rows);
    write_spans();
    write_args();
    write_flows();
    write_tasks();
  }

 private:
  struct PageArg {
    uint32_t key;
    bool is_text;
    int64_t value;
  };

  void write_lanes(const std::vector<RowLanes>& rows) {
    std::vector<std::array<size_t, 3>> lanes;
    for (size_t row = 0; row < rows.size(); ++row) {
      for (size_t band = 0; band < rows[row].size(); ++band) {
        for (const Lane& lane : rows[row][band]) {
          lanes.push_back({row, band, lane.spans().size()});
          for (const Span& span : lane.spans()) spans_.push_back(&span);
        }
      }
    }
    size_t position = 0;
    for (const char* name : {"row", "band", "spans"}) {
      model_.columns.add("lanes", name, Coding::kPlain, lanes,
                         [&](const auto& lane) { return lane[position]; });
      ++position;
    }
  }

  LabelId label_of(const Span& span) {
    const auto label = [&](const auto& name, const auto& category) {
      return model_.label(span.kind, model_.text(name), model_.text(category));
    };
    switch (span.kind) {
      case SpanKind::kSched:
        return label(title_of(trace_, span.thread),
                     title_of(trace_, trace_.threads[span.thread].upid));
      case SpanKind::kState: return label(state_in_words(trace_.strings[span.name]), "");
      case SpanKind::kStall: return label("stall", name_of(StallKind{span.detail}));
      case SpanKind::kLog: return label(span.name, name_of(LogLevel{span.detail}));
      default: return label(span.name, span.category);
    }
  }

  int64_t position_of(TaskId task) {
    if (!task) return kNone;
    int64_t& position = task_positions_[task.index()];
    if (position == kNone) {
      position = std::ssize(tasks_);
      tasks_.push_back(task);
    }
    return position;
  }

  void add_column(const char* name, Coding coding, auto value_of) {
    model_.columns.add("spans", name, coding, spans_,
                       [&](const Span* span) { return std::invoke(value_of, *span); });
  }

  void write_spans() {
    using enum Coding;
    // The gap since the last one ended is mostly far less than the time since it began.
    Duration end = 0;
    add_column("gap", kPlain, [&](const Span& span) {
      return model_.time(span.ts) - std::exchange(end, model_.time(span.end()));
    });
    add_column("dur", kPlain, &Span::dur);
    add_column("label", kPlain, [&](const Span& span) { return label_of(span).index(); });
    add_column("flags", kPlain, &Span::flags);
    add_column("frame", kLink, &Span::frame);
    add_column("task", kLink, [&](const Span& span) { return position_of(span.task); });
    add_column("merged", kPlain, &Span::merged);
    add_column("idlePercent", kPlain, [](const Span& span) {
      const double busy = static_cast<double>(span.busy) / static_cast<double>(span.dur);
      return span.merged == 0 || span.busy == 0 ? 0 : std::max(0.0, 100.5 - 100 * busy);
    });
  }

  PageArg arg_of(const Arg& arg) {
    const uint32_t key = model_.text(arg.key).index();
    if (const auto* text = std::get_if<StringId>(&arg.value))
      return {key, true, model_.text(*text).index()};
    const auto* integer = std::get_if<int64_t>(&arg.value);
    if (integer != nullptr && *integer < kGreatestExact && *integer > -kGreatestExact)
      return {key, false, *integer};
    const std::string digits = integer != nullptr ? std::to_string(*integer)
                                                  : fmt::format("{}", std::get<double>(arg.value));
    return {key, true, model_.text(digits).index()};
  }

  void write_args() {
    std::vector<PageArg> args;
    const auto note = [&](std::string_view key, const auto& text) {
      args.push_back({model_.text(key).index(), true, model_.text(text).index()});
    };
    add_column("args", Coding::kPlain, [&](const Span& span) {
      const size_t before = args.size();
      if (span.merged != 0) return size_t{0};
      if (span.args) {
        for (const Arg arg : trace_.args_of(span.args)) args.push_back(arg_of(arg));
      }
      if (span.kind == SpanKind::kState && span.thread)
        note("woken by", title_of(trace_, span.thread));
      if (span.kind == SpanKind::kLog && span.category) note("source", span.category);
      if (span.kind == SpanKind::kSched && trace_.threads[span.thread].tid)
        args.push_back({model_.text("tid").index(), false, *trace_.threads[span.thread].tid});
      return args.size() - before;
    });
    model_.columns.add("args", "key", Coding::kPlain, args, &PageArg::key);
    model_.columns.add("args", "isText", Coding::kPlain, args, &PageArg::is_text);
    model_.columns.add("args", "value", Coding::kPlain, args, &PageArg::value);
  }

  void write_flows() {
    std::vector<int64_t> positions(trace_.flows.empty() ? 0 : trace_.slices.size(), kNone);
    for (size_t i = 0; i < spans_.size() && !positions.empty(); ++i) {
      if (spans_[i]->slice) positions[spans_[i]->slice.index()] = static_cast<int64_t>(i);
    }
    using Arrow = std::pair<int64_t, int64_t>;
    std::vector<Arrow> arrows;
    for (const Flow flow : trace_.flows.rows()) {
      if (!flow.slice_out || !flow.slice_in) continue;
      const Arrow arrow(positions[flow.slice_out.index()], positions[flow.slice_in.index()]);
      if (arrow.first != kNone && arrow.second != kNone) arrows.push_back(arrow);
    }
    std::ranges::sort(arrows);
    model_.columns.add("flows", "from", Coding::kDelta, arrows, &Arrow::first);
    model_.columns.add("flows", "to", Coding::kDelta, arrows, &Arrow::second);
  }

  void write_tasks() {
    const auto add = [&](const char* name, Coding coding, auto value_of) {
      model_.columns.add("tasks", name, coding, tasks_,
                         [&](TaskId id) { return value_of(trace_.tasks[id]); });
    };
    const auto first_of = [&](const Task& task) {
      return life_of(task).first.value_or(trace_.origin);
    };
    add("name", Coding::kPlain, [&](const Task& task) { return model_.text(task.name).index(); });
    add("device", Coding::kPlain,
        [&](const Task& task) { return model_.text(task.device).index(); });
    add("ts", Coding::kDelta, [&](const Task& task) { return model_.time(first_of(task)); });
    for (const auto& [name, ts] : {std::pair{"create", &Task::create_ts},
                                   {"submit", &Task::submit_ts},
                                   {"start", &Task::start_ts},
                                   {"finish", &Task::finish_ts},
                                   {"wait", &Task::wait_ts},
                                   {"done", &Task::done_ts},
                                   {"release", &Task::release_ts}}) {
      add(name, Coding::kPlain, [&, stage = ts](const Task& task) {
        return task.*stage ? *(task.*stage) - first_of(task) : kNone;
      });
    }
    for (const auto& [name, thread] : {std::pair{"createRow", &Task::create_utid},
                                       {"submitRow", &Task::submit_utid},
                                       {"waitRow", &Task::wait_utid},
                                       {"doneRow", &Task::done_utid},
                                       {"releaseRow", &Task::release_utid}}) {
      add(name, Coding::kLink, [&, stage = thread](const Task& task) {
        return task.*stage ? link_to(rows_.of_thread(task.*stage)) : kNone;
      });
    }
  }

  Model& model_;
  const Trace& trace_;
  Rows& rows_;
  std::vector<const Span*> spans_;
  std::vector<TaskId> tasks_;
  std::vector<int64_t> task_positions_;
};

}  // namespace

void write_spans(Model& model, const std::vector<RowLanes>& lanes, Rows& rows) {
  SpanTables(model, rows).write(lanes);
}

}  // namespace weft::report
