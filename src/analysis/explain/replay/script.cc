#include "analysis/explain/replay/script.h"

#include "analysis/explain/activity.h"
#include "analysis/explain/graph/passes.h"
#include "analysis/explain/replay/cpus.h"
#include "analysis/explain/replay/waits.h"
#include "analysis/explain/replay/work.h"
#include "base/job.h"

namespace weft::explain::replay {
namespace {

/// Waits of one thread that overlap, as one.
struct Pause {
  Wait wait;
  std::vector<Source> sources;
};

/// In order of time.
std::vector<Pause> merge_waits(std::span<const Wait> waits) {
  std::vector<Pause> pauses;
  for (const Wait& wait : std::views::reverse(waits)) {
    const bool is_within = !pauses.empty() && wait.until > pauses.back().wait.since &&
                           wait.until < pauses.back().wait.until;
    if (!is_within && (pauses.empty() || wait.until != pauses.back().wait.until))
      pauses.push_back({wait});
    Pause& pause = pauses.back();
    if (is_within && wait.kind == Wait::Kind::kSleep) continue;
    const Timestamp since = std::min(pause.wait.since, wait.since);
    if (!is_within && wait.kind > pause.wait.kind) pause.wait = wait;
    pause.wait.since = since;
    if (wait.source) pause.sources.push_back(*wait.source);
  }
  for (Pause& pause : pauses) {
    // Whoever ends a wait for a task only brings the news.
    const auto is_news = [&](const Source& source) {
      return source.moment.ts == pause.wait.until && !source.moment.lane.task;
    };
    if (std::ranges::any_of(pause.sources, [&](const Source& source) {
          return source.moment.lane.task && source.moment.ts > pause.wait.since;
        })) {
      std::erase_if(pause.sources, is_news);
    }
  }
  std::ranges::reverse(pauses);
  return pauses;
}

class ScriptWriter {
 public:
  ScriptWriter(Script& script, const Graph& graph)
      : script_(script),
        index_(script.index),
        trace_(index_.trace),
        window_(script.window),
        waits_(index_, graph, script),
        work_(script) {}

  void write() {
    for (const auto& [thread, list] : waits_.of_thread) {
      for (const Wait& wait : list) {
        if (wait.source) mark(wait.source->moment);
        if (wait.kind == Wait::Kind::kLock) mark({{thread}, wait.held_until});
      }
    }
    find_engines();
    for (const TaskRun& run : waits_.runs) add_run(run);
    for (const UnitId id : waits_.units()) add_frame(id);
    for (const auto& [thread, list] : waits_.of_thread) add_thread(thread, merge_waits(list));
    add_outsiders();
    learn_cpus(script_);
    for (auto& [lane, nodes] : lanes_)
      std::ranges::stable_sort(nodes, {}, [&](NodeId id) { return script_[id].ts; });
    for (const auto& [node, source] : needs_) link(node, source);
    for (const auto& [claim, moment] : lock_releases_) claims_[claim].released = node_at({moment});
    settle(script_, std::move(links_), std::move(claims_));
  }

 private:
  void mark(Moment moment) {
    if (moment.lane.thread) marks_[moment.lane.thread].push_back(moment.ts);
  }
  void need(NodeId node, const Source& source) {
    mark(source.moment);
    needs_.emplace_back(node, source);
  }

  /// The last of the lane's nodes up to that moment.
  NodeId node_at(const Source& source) const {
    const auto lane = lanes_.find(source.moment.lane);
    if (lane == lanes_.end()) return {};
    const auto same = std::ranges::equal_range(lane->second, source.moment.ts, {},
                                               [&](NodeId id) { return script_[id].ts; });
    if (!same.empty() && !source.follows_wait && !source.moment.lane.task) return same.front();
    return same.end() == lane->second.begin() ? NodeId() : *std::prev(same.end());
  }

  void link(NodeId to, Source source) {
    source.moment.ts = std::min(source.moment.ts, script_[to].ts);
    if (const NodeId from = node_at(source)) {
      links_.push_back({.from = from, .to = to, .guess = source.guess});
    } else {
      script_[to].not_before = std::max(script_[to].not_before, source.moment.ts);
    }
  }

  /// A moment that ends a turn comes before any wait for the next frame.
  Source on_thread(Moment moment) const {
    const TurnId turn = index_.turns.at(moment.lane.thread.index(), moment.ts).id;
    return {moment, !turn || index_.turns.end_of(turn) != moment.ts};
  }

  /// Engines of one kind that run the same tasks are a pool. Tasks keep their order on an engine,
  /// unless it is in a pool or has several clients.
  void find_engines() {
    struct Use {
      std::set<StringId> names;
      std::set<ThreadId> clients;
      std::set<StringId> streams;
    };
    std::map<TrackId, Use> uses;
    for (const TaskRun& run : waits_.runs) {
      if (!run.track_id) continue;
      Use& use = uses[run.track_id];
      use.names.insert(trace_.tasks[run.task_id].name);
      use.clients.insert(trace_.tasks[run.task_id].submit_utid);
      for (const UnitId unit : index_.units.of_task[run.task_id.index()] | std::views::take(1))
        use.streams.insert(index_.units[unit].stream);
    }
    const bool has_frames = index_.units.source == UnitSource::kFrames;
    std::map<std::tuple<StringId, std::string_view, std::set<StringId>>, ServerId> pools;
    for (const auto& [engine, use] : uses) {
      const Track track = trace_.tracks[engine];
      const std::string_view name = trace_.strings[track.name];
      ServerId& id = pools[{track.device, has_frames ? role_name(name) : name, use.names}];
      const bool is_pool = static_cast<bool>(id);
      if (!id) id = script_.add(Server{.kind = Server::Kind::kEngine, .members = 0});
      Server& server = script_.servers[id.index()];
      server.name = std::string(is_pool ? role_name(name) : name) + " of " +
                    std::string(trace_.strings[track.device]);
      ++server.members;
      server.streams.insert(use.streams.begin(), use.streams.end());
      if (is_pool || (has_frames && use.clients.size() > 1)) open_engines_.insert(id);
      engines_[engine] = id;
    }
  }

  void add_run(const TaskRun& run) {
    const Lane lane{.task = run.task_id};
    const ServerId engine = run.track_id ? engines_.at(run.track_id) : ServerId();
    const bool is_open = open_engines_.contains(engine);
    const NodeId ready = script_.add(Node{.ts = run.ts});
    const NodeId start = is_open ? script_.add(Node{.ts = run.ts, .previous = ready}) : ready;
    std::vector<NodeId>& nodes = lanes_[lane];
    // It follows the task's last run, or else starts beside it.
    if (!nodes.empty()) {
      const bool follows = script_[nodes.back()].ts <= run.ts;
      links_.push_back({follows ? nodes.back() : nodes.front(), ready});
    }
    nodes.push_back(start);

    const auto add_work = [&](Timestamp ts) {
      nodes.push_back(work_.add_in_task(run.task_id, nodes.back(), ts));
      script_[nodes.back()].server = engine;
    };
    const auto edges = edges_until(waits_.graph.into(lane), run.ts + run.dur);
    for (const Edge& edge : edges.subspan(edges_until(edges, run.ts - 1).size())) {
      if (edge.rule != Rule::kCollective) {
        if (edge.to.ts != run.ts) break;
        if (!is_open || edge.rule != Rule::kEngine) need(ready, on_thread(edge.from));
      } else if (edge.from.lane && edge.since >= script_[nodes.back()].ts) {
        add_work(edge.since);
        nodes.push_back(script_.add(Node{.ts = edge.to.ts, .previous = nodes.back()}));
        need(nodes.back(), {edge.from});
      }
    }
    add_work(run.ts + run.dur);
    if (is_open) claims_.push_back({engine, ready, start, nodes.back()});
  }

  void add_frame(UnitId id) {
    const Unit unit = index_.units[id];
    if (!unit.is_complete()) return;
    const NodeId begin = script_.add(Node{.ts = std::min(begin_of(unit), unit.end())});
    const ThreadId thread = unit.end_track ? trace_.tracks[unit.end_track].utid : ThreadId();
    if (unit.end_track && !thread && !unit.frame && !unit.last_task) {
      // An engine's slices follow each other.
      if (!script_.frames.empty() && script_[script_.frames.back().end].ts <= begin_of(unit))
        links_.push_back({script_.frames.back().end, begin});
      script_.frames.push_back({id, begin, work_.add_on_engine(unit.end_track, begin, unit.end())});
      return;
    }
    if (!waits_.is_begin_given(id)) need(begin, {{{unit.begin_thread}, begin_of(unit)}, true});
    const NodeId end = script_.add(Node{.ts = unit.end()});
    links_.push_back({begin, end});
    if (unit.last_task) {
      need(end, {{{.task = unit.last_task}, unit.end()}});
    } else if (thread) {
      need(end, on_thread({{thread}, unit.end()}));
    } else {
      for (const Edge& edge : waits_.graph.hand_overs(id)) {
        if (!edge.to.lane) need(end, {edge.from});
      }
    }
    script_.frames.push_back({id, begin, end});
  }

  /// It is named after the stage in which the thread spends the most time.
  ServerId server_of(ThreadId thread, std::span<const Pause> pauses) {
    std::map<size_t, Duration> stages;
    std::set<StringId> streams;
    index_.turns.for_each_between(
        thread.index(), window_.from, window_.to, [&](TurnId turn, Timestamp ts, Timestamp end) {
          stages[index_.stage_number(turn)] += end - ts;
          streams.insert(index_.units[index_.units.turns[turn].unit].stream);
        });
    if (stages.empty()) return {};
    const auto pickup = std::ranges::find(pauses, Wait::Kind::kWorker,
                                          [](const Pause& pause) { return pause.wait.kind; });
    const ServerId id = pickup != pauses.end() ? pickup->wait.server : script_.add(Server());
    const auto longest =
        std::ranges::max_element(stages, {}, [](const auto& entry) { return entry.second; });
    const StringId name = index_.stages[longest->first].name;
    Server& server = script_.servers[id.index()];
    server.name = name ? trace_.strings[name] : role_name(name_of(trace_, thread));
    server.streams.merge(streams);
    return id;
  }

  void add_thread(ThreadId thread, std::span<const Pause> pauses, bool is_outsider = false) {
    const ContextId root = work_.context_of(thread);
    script_.contexts[root.index()].runner = RunnerId(script_.runners.size());
    script_.runners.push_back({.is_outsider = is_outsider});
    const ServerId server = is_outsider ? ServerId() : server_of(thread, pauses);

    // Between two nodes, a thread first sleeps and then runs.
    std::vector<Timestamp>& marks = marks_[thread];
    waits_.for_each_sleep(thread, window_.from, window_.to,
                          [&](const ThreadState& row) { marks.push_back(row.ts); });
    std::ranges::sort(marks);

    std::vector<NodeId>& nodes = lanes_[{thread}];
    nodes.push_back(script_.add(Node{.ts = window_.from}));
    const auto work_until = [&](Timestamp ts) {
      if (ts <= script_[nodes.back()].ts) return;
      nodes.push_back(work_.add_on_thread(thread, nodes.back(), ts));
      script_[nodes.back()].server = server;
    };
    auto mark = marks.begin();
    const auto work_through_marks = [&](Timestamp ts) {
      for (; mark != marks.end() && *mark < ts; ++mark) work_until(*mark);
      work_until(ts);
    };
    std::optional<size_t> job;
    for (const Pause& pause : pauses) {
      const Wait& wait = pause.wait;
      work_through_marks(wait.since);
      const bool is_job = wait.kind == Wait::Kind::kWorker;
      if (is_job && job) claims_[*job].released = nodes.back();
      const NodeId ready =
          script_.add(Node{.ts = wait.until, .previous = is_job ? NodeId() : nodes.back()});
      for (const Source& source : pause.sources) needs_.emplace_back(ready, source);
      nodes.push_back(wait.server ? script_.add(Node{.ts = wait.until, .previous = ready}) : ready);
      if (!wait.server) continue;
      if (is_job) job = claims_.size();
      if (!is_job) lock_releases_.emplace_back(claims_.size(), Moment{{thread}, wait.held_until});
      claims_.push_back({wait.server, ready, nodes.back()});
    }
    // After its last frame, a thread has nothing to do that matters.
    const auto turns = index_.turns.before(thread.index(), window_.to);
    const Timestamp last_turn = turns.empty() ? window_.to : index_.turns.end_of(turns.back());
    if (job) {
      work_through_marks(std::min(last_turn, window_.to));
      claims_[*job].released = nodes.back();
    }
    work_through_marks(
        std::min(marks.empty() || is_outsider ? last_turn : marks.back(), window_.to));
  }

  /// The other threads that took the most CPU time from these. They wake by the clock.
  void add_outsiders() {
    std::map<ThreadId, Duration> taken;
    for (const Piece& piece : script_.pieces) {
      const Context holder = piece.holder ? script_.contexts[piece.holder.index()] : Context();
      if (!holder.runner && waits_.has_states(holder.thread) &&
          !index_.is_in_pipeline(holder.thread))
        taken[holder.thread] += piece.dur;
    }
    std::vector<std::pair<ThreadId, Duration>> hogs(taken.begin(), taken.end());
    std::ranges::stable_sort(hogs, std::greater(), [](const auto& hog) { return hog.second; });
    for (const auto& [thread, dur] : hogs | std::views::take(kMostOutsiders)) {
      if (dur < (window_.to - window_.from) / kPartOfOutsider) break;
      std::vector<Pause> pauses;
      Timestamp busy_until = window_.from;
      index_.states.for_each_between(
          thread.index(), window_.from, window_.to,
          [&](Id<ThreadState> id, Timestamp ts, Timestamp end) {
            if (index_.state_of(trace_.thread_states[id]) > RunState::kRunnable) return;
            if (ts > busy_until) pauses.push_back({{busy_until, ts}, {Source{{{}, ts}}}});
            busy_until = std::max(busy_until, end);
          });
      const Timestamp awake_since = pauses.empty() ? window_.from : pauses.back().wait.until;
      if (busy_until < window_.to) pauses.push_back({{busy_until, window_.to}});
      add_thread(thread, pauses, true);
      script_.nodes.back().is_endless =
          busy_until == window_.to && window_.to - awake_since > awake_since - window_.from;
    }
  }

  Script& script_;
  const Index& index_;
  const Trace& trace_;
  const Window window_;
  Waits waits_;
  WorkReader work_;
  std::map<ThreadId, std::vector<Timestamp>> marks_;
  std::map<Lane, std::vector<NodeId>> lanes_;
  std::map<TrackId, ServerId> engines_;
  std::set<ServerId> open_engines_;
  std::vector<std::pair<NodeId, Source>> needs_;
  std::vector<std::pair<size_t, Moment>> lock_releases_;
  std::vector<Link> links_;
  std::vector<Claim> claims_;
};

}  // namespace

Window Window::of(const Units& units, size_t first, size_t next) {
  Window window{UnitId(first), UnitId(next), kMaxTimestamp, kMinTimestamp};
  for (size_t position = first; position < next; ++position) {
    const Unit unit = units.all[position];
    window.from = std::min({window.from, unit.ts, begin_of(unit)});
    window.to = std::max({window.to, begin_of(unit), unit.end()});
  }
  return window;
}

Script::Script(const Index& index, const Graph& graph, const Window& window)
    : index(index), window(window) {
  if (window.first != window.next) ScriptWriter(*this, graph).write();
}

NodeId Script::add(const Node& node) {
  stop_if_asked();
  const NodeId id(nodes.size());
  if (node.previous) (*this)[node.previous].next = id;
  nodes.push_back(node);
  return id;
}

ServerId Script::add(Server server) {
  servers.push_back(std::move(server));
  return ServerId(servers.size() - 1);
}

}  // namespace weft::explain::replay
