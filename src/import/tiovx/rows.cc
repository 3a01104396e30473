#include "import/tiovx/rows.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "import/tiovx/buffer_waits.h"
#include "import/tiovx/dependencies.h"
#include "import/tiovx/graphs.h"
#include "import/tiovx/host.h"
#include "import/tiovx/membership.h"
#include "import/tiovx/targets.h"

namespace weft::tiovx {
namespace {

class RowWriter {
 public:
  RowWriter(const Spans& spans, const Names& names, Labels& labels, TraceBuilder& builder)
      : spans_(spans),
        names_(names),
        labels_(labels),
        builder_(builder),
        device_(labels.of_hardware("TIOVX")) {}

  /// From the outside in, since of two slices with the same times the first is the parent.
  void write() {
    add_targets();
    add_nodes();
    add_graphs();
    add_completions();
    for (const auto& [id, spans] : spans_.kernel_events) add_kernel_events(id, spans);
  }

 private:
  struct Node {
    std::span<const Span> runs;
    TrackId track;
    size_t first_task = 0;
    const TargetWork* target = nullptr;

    TaskId task_of(const Span& run) const { return TaskId(first_task + (&run - runs.data())); }
  };

  StringId label_of(const Key& key) {
    const std::string name = name_of(key, names_);
    return key.type == Class::kTarget ? labels_.of_hardware(name) : labels_.of(name);
  }
  TrackId engine(StringId name) { return builder_.engine_track(device_, name); }
  /// One for each node, lest runs that have nothing in common seem to share an engine.
  TrackId unknown_engine(const Key& key) {
    return engine(labels_.of("target of " + name_of(key, names_)));
  }

  void count_if_unnamed(const Key& key) {
    if (!names_.contains(key)) builder_.count("tiovx_id_unnamed");
  }

  ArgSetId args_of_run(uint32_t slot) {
    ArgSetId& set = run_args_[slot];
    if (!set) {
      set = builder_.begin_args();
      builder_.add_arg(builder_.text("slot"), int64_t{slot});
      builder_.add_arg(builder_.text("inferred"), int64_t{1});
    }
    return set;
  }

  void add_slice(const Span& span, Slice slice) {
    slice.ts = span.ts;
    slice.dur = span.dur();
    slice.incomplete = span.incomplete;
    builder_.add(slice);
  }

  void add_targets() {
    const StringId category = builder_.text("target");
    for (const auto& [id, spans] : spans_.targets) {
      count_if_unnamed({Class::kTarget, id});
      const StringId name = label_of({Class::kTarget, id});
      const Slice slice{.name = name, .category = category, .track_id = engine(name)};
      for (const Span& span : spans) add_slice(span, slice);
    }
  }

  void add_nodes() {
    const std::map<uint64_t, uint64_t> targets = find_targets(spans_);
    work_ = find_work(spans_, targets);
    builder_.count("tiovx_target_inferred", std::ssize(targets));
    builder_.count("tiovx_target_unknown", std::ssize(spans_.nodes) - std::ssize(targets));
    for (const auto& [id, runs] : spans_.nodes) {
      const Key key{Class::kNode, id};
      count_if_unnamed(key);
      const auto target = targets.find(id);
      const TrackId track = target == targets.end()
                                ? unknown_engine(key)
                                : engine(label_of({Class::kTarget, target->second}));
      nodes_[id] = {runs, track, builder_.table<Task>().size(),
                    target == targets.end() ? nullptr : &work_.at(target->second)};
      add_runs(runs, label_of(key), track);
    }
    // One that never starts in this log still owns the ids of its events.
    for (const auto& [key, name] : names_) {
      if (key.type == Class::kNode) nodes_.try_emplace(key.id);
    }
  }

  void add_runs(std::span<const Span> runs, StringId name, TrackId track) {
    const StringId category = builder_.text("node");
    for (const Span& run : runs) {
      const ArgSetId args = args_of_run(run.slot);
      const TaskId task = builder_.add(
          Task{.name = name, .kind = TaskKind::kCompute, .device = device_, .arg_set_id = args});
      builder_.add(
          TaskRun{task, device_, builder_[track].name, run.ts, run.dur(), track, run.incomplete});
      add_slice(run, {.name = name,
                      .category = category,
                      .track_id = track,
                      .task_id = task,
                      .arg_set_id = args});
    }
  }

  void add_graphs() {
    const std::vector<Graph> graphs = find_graphs(spans_.graphs, names_);
    std::vector<std::vector<const Node*>> members(graphs.size());
    for (const auto& [node, membership] : find_memberships(spans_.nodes, graphs, names_)) {
      members[membership.graph].push_back(&nodes_.at(node));
      builder_.count(membership.is_ambiguous ? Repair("tiovx_graph_guessed")
                                             : "tiovx_graph_inferred");
    }
    for (size_t i = 0; i < graphs.size(); ++i) add_graph(graphs[i], members[i]);
  }

  /// Returns the number of each.
  std::map<const Span*, size_t> add_frames(const Graph& graph) {
    std::vector<const Span*> frames;
    for (const auto& [number, slot] : graph.slots) {
      for (const Span& frame : slot.frames) frames.push_back(&frame);
    }
    std::ranges::sort(frames, {},
                      [](const Span* frame) { return std::tie(frame->ts, frame->record); });
    count_if_unnamed({Class::kGraph, graph.id});
    const StringId stream = label_of({Class::kGraph, graph.id});
    std::map<const Span*, size_t> numbers;
    for (const Span* frame : frames) {
      builder_.add(Frame{.stream = stream,
                         .number = std::ssize(numbers),
                         .ts = frame->ts,
                         .dur = frame->incomplete ? MaybeInt() : frame->dur()});
      numbers.emplace(frame, numbers.size());
    }
    return numbers;
  }

  void add_graph(const Graph& graph, std::span<const Node* const> members) {
    const size_t first_frame = builder_.table<Frame>().size();
    const std::map<const Span*, size_t> numbers = add_frames(graph);
    std::vector<GraphRun> frames(numbers.size());
    for (size_t node = 0; node < members.size(); ++node) {
      for (const Span& run : members[node]->runs) {
        if (const Span* frame = graph.frame_of(run)) {
          frames[numbers.at(frame)].runs.push_back(
              {node, &run, members[node]->task_of(run), members[node]->target});
        }
      }
    }
    for (const auto& [frame, number] : numbers) {
      frames[number].ts = frame->ts;
      tie_to_frame(frames[number].runs, *frame, FrameId(first_frame + number));
    }

    if (members.size() > kMostNodes) return builder_.count("tiovx_graph_too_large");
    const Precedence precedence = find_precedence(frames, members.size());
    add_links(infer_dependencies(frames, precedence), "tiovx_dependency_inferred");
    add_links(infer_buffer_waits(frames, precedence), "tiovx_buffer_wait_inferred");
  }

  void add_links(const std::vector<TaskDep>& links, Repair stat) {
    for (const TaskDep& link : links) builder_.add(link);
    builder_.count(stat, std::ssize(links));
  }

  /// Scheduling a graph hands over all its nodes.
  void tie_to_frame(std::span<const NodeRun> runs, const Span& frame, FrameId id) {
    for (const NodeRun& run : runs) {
      builder_.at<&Task::frame_id>(run.task) = id;
      builder_.at<&Task::submit_ts>(run.task) = frame.ts;
    }
    if (runs.empty() || !frame.is_whole()) return;
    const NodeRun last =
        std::ranges::max(runs, {}, [](const NodeRun& run) { return run.span->end; });
    completions_.push_back({last.span->end, frame.end, id, last.task});
  }

  /// The last task of a frame is done as the frame ends. Where the host's target held that up, the
  /// handling of the completion is the last task, so that the node ahead of it can be found.
  void add_completions() {
    const std::optional<uint64_t> host = find_host(completions_, work_);
    for (const Completion& completion : completions_) {
      const TaskId last = host && is_held_up(completion, work_.at(*host))
                              ? add_handling(completion, engine(label_of({Class::kTarget, *host})))
                              : completion.last_task;
      builder_.at<&Task::done_ts>(last) = completion.end;
    }
  }

  /// Its run takes the least time that the log could show.
  TaskId add_handling(const Completion& completion, TrackId host) {
    Task handling = builder_[completion.last_task];
    handling.name =
        builder_.text(fmt::format("completion of {}", builder_[builder_[completion.frame].stream]));
    const TaskId task = builder_.add(handling);
    builder_.add(TaskRun{task, device_, builder_[host].name, completion.end - kMicrosecond,
                         kMicrosecond, host});
    builder_.add(TaskDep{task, completion.last_task});
    builder_.count("tiovx_completion_inferred");
    return task;
  }

  /// An event's id is its node's plus a 16-bit index.
  const std::pair<const uint64_t, Node>* owner_of_event(uint64_t id) const {
    const auto beyond = nodes_.upper_bound(id);
    if (beyond == nodes_.begin() || id - std::prev(beyond)->first > UINT16_MAX) return nullptr;
    return &*std::prev(beyond);
  }

  static const Span* run_of_event(const Span& event, const Node& node) {
    for (const Timestamp ts : {event.logged_ts, event.ts}) {
      const Span* run = last_begun(node.runs, ts);
      if (run != nullptr && ts <= run->end) return run;
    }
    return nullptr;
  }

  void add_kernel_events(uint64_t id, std::span<const Span> events) {
    const Key key{Class::kKernelEvent, id};
    count_if_unnamed(key);
    const auto* owner = owner_of_event(id);
    const Node node = owner != nullptr ? owner->second : Node();
    const Key owner_key = owner != nullptr ? Key{Class::kNode, owner->first} : key;
    const std::string name =
        owner == nullptr || names_.contains(key)
            ? name_of(key, names_)
            : fmt::format("{} event {}", name_of(owner_key, names_), id - owner->first);

    Slice slice{.name = labels_.of(name),
                .category = builder_.text("kernel"),
                .track_id = node.track ? node.track : unknown_engine(owner_key)};
    for (Span event : events) {
      const Span* run = run_of_event(event, node);
      slice.task_id = run != nullptr ? node.task_of(*run) : TaskId();
      if (run != nullptr && event.incomplete) event.end = std::clamp(run->end, event.ts, event.end);
      add_slice(event, slice);
    }
  }

  const Spans& spans_;
  const Names& names_;
  Labels& labels_;
  TraceBuilder& builder_;
  StringId device_;
  std::map<uint64_t, TargetWork> work_;  // by target
  std::map<uint64_t, Node> nodes_;
  std::vector<Completion> completions_;
  std::map<uint32_t, ArgSetId> run_args_;  // by slot
};

}  // namespace

StringId Labels::label(const std::string& name, size_t user) {
  const bool is_first_user = first_users_.try_emplace(name, user).first->second == user;
  return builder_.text(is_first_user ? name : fmt::format("{} #{}", name, user));
}

void add_rows(const Spans& spans, const EventLog& log, Labels& labels, TraceBuilder& builder) {
  labels.begin_recording(log.first_on_device);
  RowWriter(spans, log.names, labels, builder).write();
}

}  // namespace weft::tiovx
