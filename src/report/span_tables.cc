#include <bit>
#include <numeric>

#include "report/spans.h"
#include "trace/titles.h"

namespace weft::report {
namespace {

/// Beyond this, the page's numbers skip integers.
constexpr int64_t kGreatestExact = int64_t{1} << 51;

/// The kernel's `letters` tell some finer kinds apart, such as a thread that is stopped.
std::string_view state_in_words(RunState state, std::string_view letters) {
  switch (state) {
    case RunState::kRunning: return "Running";
    case RunState::kRunnable: return letters == kPreemptedState ? "Preempted" : "Runnable";
    case RunState::kInIo: return "Blocked";
    case RunState::kAsleep: break;
  }
  return letters == "S" || letters == "I" ? "Sleeping" : letters;
}

/// The position of each set's first argument, and once more the end.
std::vector<uint32_t> index_args(const Table<Arg>& args) {
  const auto sets = args.column<&Arg::arg_set_id>();
  std::vector<uint32_t> starts(sets.empty() ? 1 : sets.back().index() + 2);
  for (const ArgSetId set : sets) ++starts[set.index() + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return starts;
}

class SpanTables {
 public:
  SpanTables(Model& model, const Frames& frames, const Spans& spans, Rows& rows)
      : model_(model),
        trace_(model.trace),
        frames_(frames),
        layout_(spans),
        rows_(rows),
        arg_starts_(index_args(trace_.args)),
        last_labels_(trace_.strings.size()),
        span_positions_(trace_.flows.empty() ? 0 : trace_.slices.size()),
        task_positions_(trace_.tasks.size(), kNone) {}

  void write() {
    write_lanes();
    write_flows();
    write_tasks();
  }

 private:
  /// The page gets these by number. A real or a wide integer is in a table of its own.
  enum class ArgForm : uint8_t { kPlain, kReal, kWide };
  struct PageArg {
    StringId key;
    bool is_text = false;
    ArgForm form{};
    int64_t value = 0;
  };

  struct LastLabel {
    LabelId label;
    StringId category;
    SpanKind kind{};
    uint8_t detail = 0;
  };

  /// Spans are written a batch at a time, which is small enough to stay in the CPU's cache.
  void write_lanes() {
    constexpr size_t kBatch = 2048;
    std::vector<std::array<size_t, 3>> lanes;
    for (size_t row = 0; row < layout_.rows.size(); ++row) {
      for (size_t band = 0; band < layout_.rows[row].size(); ++band) {
        for (const Lane& lane : layout_.rows[row][band].lanes) {
          lanes.push_back({row, band, lane.size()});
          lane.for_each_span(layout_.works, [&](const Span& span) {
            spans_.push_back(span);
            if (spans_.size() == kBatch) write_batch();
          });
        }
      }
    }
    write_batch();
    size_t position = 0;
    for (const char* name : {"row", "band", "spans"}) {
      model_.columns.add("lanes", name, Coding::kPlain, lanes,
                         [&](const auto& lane) { return lane[position]; });
      ++position;
    }
  }

  /// Spans of one name mostly have one label, so each name's last is remembered.
  LabelId label_of(const Span& span) {
    if (!span.name) return make_label(span);
    LastLabel& last = last_labels_[span.name.index()];
    if (!last.label || last.kind != span.kind || last.detail != span.detail ||
        last.category != span.category) {
      last = {make_label(span), span.category, span.kind, span.detail};
    }
    return last.label;
  }

  LabelId make_label(const Span& span) {
    const auto label = [&](const auto& name, const auto& category) {
      return model_.label(span.kind, model_.text(name), model_.text(category));
    };
    switch (span.kind) {
      case SpanKind::kSched:
        return label(title_of(trace_, span.thread),
                     title_of(trace_, trace_.threads[span.thread].upid));
      case SpanKind::kState:
        return label(state_in_words(RunState{span.detail}, trace_.strings[span.name]), "");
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
    model_.columns.add("spans", name, coding, spans_, value_of);
  }

  void write_batch() {
    using enum Coding;
    // The gap since the last one ended is mostly far less than the time since it began.
    add_column("gap", kPlain, [&](const Span& span) {
      return model_.time(span.ts) - std::exchange(last_end_, model_.time(span.end()));
    });
    add_column("dur", kPlain, &Span::dur);
    add_column("label", kPlain, [&](const Span& span) { return label_of(span).index(); });
    add_column("flags", kPlain, &Span::flags);
    add_column("frame", kLink, [&](const Span& span) {
      return span.work ? frames_.link(layout_.works[span.work]) : span.frame;
    });
    add_column("task", kLink, [&](const Span& span) { return position_of(span.task); });
    add_column("merged", kPlain, &Span::merged);
    add_column("idlePercent", kPlain, [](const Span& span) {
      if (span.busy == 0) return 0.0;
      const double busy = static_cast<double>(span.busy) / static_cast<double>(span.dur);
      return std::max(0.0, 100.5 - 100 * busy);
    });
    write_args();
    for (const Span& span : spans_) {
      if (span.work.index() < span_positions_.size())
        span_positions_[span.work.index()] = Id<Span>(written_);
      ++written_;
    }
    spans_.clear();
  }

  PageArg arg_of(const Arg& arg) {
    const StringId key = model_.text(arg.key);
    if (const auto* text = std::get_if<StringId>(&arg.value))
      return {key, true, {}, model_.text(*text).index()};
    if (const auto* real = std::get_if<double>(&arg.value))
      return {key, false, ArgForm::kReal, std::bit_cast<int64_t>(*real)};
    const int64_t integer = std::get<int64_t>(arg.value);
    const bool is_exact = integer < kGreatestExact && integer > -kGreatestExact;
    return {key, false, is_exact ? ArgForm::kPlain : ArgForm::kWide, integer};
  }

  bool has_args(const Span& span) const { return span.args.index() < arg_starts_.size() - 1; }

  void add_args_of(const Span& span) {
    const auto note = [&](std::string_view key, const auto& text) {
      args_.push_back({model_.text(key), true, {}, model_.text(text).index()});
    };
    if (has_args(span)) {
      const uint32_t set = span.args.index();
      for (size_t row = arg_starts_[set]; row < arg_starts_[set + 1]; ++row)
        args_.push_back(arg_of(trace_.args[Id<Arg>(row)]));
    }
    if (span.kind == SpanKind::kState && span.thread)
      note("woken by", title_of(trace_, span.thread));
    if (span.kind == SpanKind::kLog && span.category) note("source", span.category);
    if (span.kind == SpanKind::kSched && trace_.threads[span.thread].tid)
      args_.push_back({model_.text("tid"), false, {}, *trace_.threads[span.thread].tid});
  }

  void write_args() {
    using enum Coding;
    args_.clear();
    // A lane's arguments lie far apart.
    for (const Span& span : spans_) {
      if (!has_args(span)) continue;
      const uint32_t row = arg_starts_[span.args.index()];
      trace_.args.for_each_column(
          [&](const auto&, auto cells) { __builtin_prefetch(&cells[row]); });
    }
    add_column("args", kPlain, [&](const Span& span) {
      const size_t before = args_.size();
      if (span.merged == 0) add_args_of(span);
      return args_.size() - before;
    });
    const auto is_wide = [](const PageArg& arg) { return arg.form != ArgForm::kPlain; };
    Columns& columns = model_.columns;
    columns.add("args", "key", kPlain, args_, [](const PageArg& arg) { return arg.key.index(); });
    columns.add("args", "isText", kPlain, args_, &PageArg::is_text);
    columns.add("args", "form", kPlain, args_, &PageArg::form);
    columns.add("args", "value", kPlain, args_,
                [&](const PageArg& arg) { return is_wide(arg) ? 0 : arg.value; });
    std::erase_if(args_, std::not_fn(is_wide));
    columns.add("wideArgs", "bits", kReal, args_, &PageArg::value);
  }

  void write_flows() {
    using Arrow = std::pair<int64_t, int64_t>;
    std::vector<Arrow> arrows;
    for (const Flow flow : trace_.flows.rows()) {
      if (!flow.slice_out || !flow.slice_in) continue;
      const Arrow arrow(link_to(span_positions_[flow.slice_out.index()]),
                        link_to(span_positions_[flow.slice_in.index()]));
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
  const Frames& frames_;
  const Spans& layout_;
  Rows& rows_;
  std::vector<uint32_t> arg_starts_;
  std::vector<LastLabel> last_labels_;  // by name
  std::vector<Span> spans_;             // the batch, and its arguments
  std::vector<PageArg> args_;
  size_t written_ = 0;
  Duration last_end_ = 0;
  std::vector<Id<Span>> span_positions_;  // by slice, if there are flows
  std::vector<TaskId> tasks_;
  std::vector<int64_t> task_positions_;
};

}  // namespace

void write_spans(Model& model, const Frames& frames, const Spans& spans, Rows& rows) {
  SpanTables(model, frames, spans, rows).write();
}

}  // namespace weft::report
