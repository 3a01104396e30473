#include "analysis/explain/replay/replay.h"

#include <queue>

#include "analysis/explain/replay/cpus.h"
#include "analysis/explain/thresholds.h"
#include "base/job.h"

namespace weft::explain::replay {
namespace {

template <typename Item>
using LeastFirst = std::priority_queue<Item, std::vector<Item>, std::greater<>>;

/// By context. A change counts once, however many of the slices around the work it names.
std::vector<double> find_factors(const Script& script, std::span<const Target> targets) {
  std::vector<double> factors(script.contexts.size(), 1);
  std::vector<bool> is_named(factors.size());
  for (const Target& target : targets) {
    for (size_t i = 0; i < factors.size(); ++i) {
      const Context& context = script.contexts[i];
      is_named[i] = (context.parent && is_named[context.parent.index()]) ||
                    target.names.contains(context.name) || target.threads.contains(context.thread);
      if (is_named[i]) factors[i] = std::min(factors[i] * target.change.factor, 1e18);
    }
  }
  return factors;
}

/// The same by callsite. It is empty unless a change names a function.
std::vector<double> find_stack_factors(const Trace& trace, std::span<const Target> targets) {
  std::vector<double> factors;
  for (const Target& target : targets) {
    if (target.functions.empty()) continue;
    factors.resize(trace.callsites.size(), 1);
    std::vector<bool> is_named(factors.size());
    for (size_t i = 0; i < factors.size(); ++i) {
      const Callsite call = trace.callsites[CallsiteId(i)];
      is_named[i] = (call.parent_id && is_named[call.parent_id.index()]) ||
                    target.functions.contains(call.function);
      if (is_named[i]) factors[i] = std::min(factors[i] * target.change.factor, 1e18);
    }
  }
  return factors;
}

Duration scale(Duration dur, double factor) {
  return factor == 1 ? dur
                     : static_cast<Duration>(std::min(static_cast<double>(dur) * factor + 0.5,
                                                      static_cast<double>(kMaxDuration)));
}

Timestamp later(Timestamp ts, Duration dur) {
  return std::min(kMaxTimestamp - 1, ts + std::min(dur, kMaxDuration));
}

class Replayer {
 public:
  Replayer(const Script& script, std::span<const Target> targets, CpuTime cpu_time)
      : script_(script),
        factors_(find_factors(script, targets)),
        stack_factors_(find_stack_factors(script.index.trace, targets)),
        simulates_(cpu_time == CpuTime::kSimulated),
        cpus_(script),
        states_(script.nodes.size()),
        lines_(script.servers.size()) {
    replay_.times.resize(script.nodes.size());
    replay_.causes.resize(script.nodes.size());
    replay_.busy.resize(script.servers.size());
    for (size_t i = 0; i < lines_.size(); ++i)
      lines_[i].free = static_cast<ptrdiff_t>(script.servers[i].members);
    for (size_t i = 0; i < states_.size(); ++i) {
      const Node& node = script.nodes[i];
      replay_.times[i] = node.not_before;
      states_[i].missing = node.links_in + (node.previous ? 1 : 0);
      if (states_[i].missing == 0) events_.push({node.not_before, NodeId(i)});
    }
  }

  Replay run() && {
    std::vector<NodeId> done;
    while (true) {
      stop_if_asked();
      const Timestamp event = events_.empty() ? kMaxTimestamp : events_.top().ts;
      const Timestamp next = std::min(event, cpus_.next_finish());
      // All that happens at one time comes before the choice of who is served then.
      if (next > now_ && serve_one(next == kMaxTimestamp)) continue;
      if (next == kMaxTimestamp) break;
      cpus_.run_until(now_ = next, done);
      for (const NodeId node : done) finish_work(node, now_);
      done.clear();
      while (!events_.empty() && events_.top().ts == now_) {
        const Event first = events_.top();
        events_.pop();
        if (first.cpu_work != 0) {
          cpus_.add(first.node, first.cpu_work, states_[first.node.index()].ready_since);
        } else {
          reach(first.node);
        }
      }
    }
    // An outsider that never sleeps may keep the others from their CPU for good.
    for (size_t i = 0; i < states_.size(); ++i) {
      if (states_[i].missing != 0) replay_.times[i] = kMaxTimestamp - 1;
    }
    replay_.cpu_wait = cpus_.waited;
    replay_.cpu_work = cpus_.worked;
    return std::move(replay_);
  }

 private:
  /// The node comes, or with `cpu_work`, its thread wants a CPU for that.
  struct Event {
    Timestamp ts;
    NodeId node;
    Duration cpu_work = 0;

    auto operator<=>(const Event&) const = default;
  };
  struct State {
    uint32_t missing = 0;
    Guess guess{};
    Timestamp work_done = kMinTimestamp;
    Timestamp ready_since;
  };
  struct Line {
    ptrdiff_t free = 0;
    LeastFirst<std::pair<uint32_t, NodeId>> waiting;
    NodeId last_release;
    Timestamp last_grant;
  };

  void arrive(NodeId id, NodeId from, Timestamp ts, Guess guess) {
    State& state = states_[id.index()];
    if (Timestamp& time = replay_.times[id.index()]; ts > time) {
      time = ts;
      replay_.causes[id.index()] = from;
      state.guess = guess;
    }
    if (--state.missing == 0) events_.push({replay_.times[id.index()], id});
  }

  void finish_work(NodeId id, Timestamp ts) {
    states_[id.index()].work_done = ts;
    const NodeId cause = script_[id].claims ? replay_.causes[id.index()] : script_[id].previous;
    arrive(id, cause, ts, Guess::kNone);
  }

  void reach(NodeId id) {
    const Node& node = script_[id];
    if (const Guess guess = states_[id.index()].guess; guess != Guess::kNone)
      replay_.guesses.insert(guess);
    for (const Link& link : script_.links[id.index()])
      arrive(link.to, id, later(now_, link.lag), link.guess);
    if (node.releases) {
      Line& line = lines_[node.releases.index()];
      ++line.free;
      line.last_release = id;
      if (script_.servers[node.releases.index()].kind == Server::Kind::kLock)
        replay_.busy[node.releases.index()] += static_cast<double>(now_ - line.last_grant);
      stirred_.push_back(node.releases);
    }
    if (!node.next) return;
    if (const ServerId server = script_[node.next].claims) {
      lines_[server.index()].waiting.emplace(script_[node.next].place_in_line, node.next);
      stirred_.push_back(server);
      crowded_.insert(server);
    } else {
      start_work(node.next);
    }
  }

  /// In a new order, those who hold a server may wait for one who needs it. If all `is_stuck`, that
  /// one is served as well.
  bool serve_one(bool is_stuck) {
    for (; !stirred_.empty(); stirred_.pop_back()) {
      Line& line = lines_[stirred_.back().index()];
      if (line.free > 0 && !line.waiting.empty()) return serve(line);
    }
    for (; is_stuck && !crowded_.empty(); crowded_.erase(crowded_.begin())) {
      if (Line& line = lines_[crowded_.begin()->index()]; !line.waiting.empty()) return serve(line);
    }
    return false;
  }

  bool serve(Line& line) {
    const NodeId id = line.waiting.top().second;
    line.waiting.pop();
    --line.free;
    line.last_grant = now_;
    const NodeId ready = script_[id].previous;
    replay_.causes[id.index()] = replay_.times[ready.index()] < now_ ? line.last_release : ready;
    start_work(id);
    return true;
  }

  void start_work(NodeId id) {
    const Node& node = script_[id];
    const State& before = states_[node.previous.index()];
    const bool has_waited = before.work_done < now_;
    // A wake-up costs time only if the thread had to sleep.
    bool skips_waking = script_[node.previous].did_wait && !has_waited;
    Duration off_cpu = node.fixed;
    Duration on_cpu = 0;
    for (const Piece& piece : std::views::reverse(script_.pieces_of(node))) {
      skips_waking &= piece.is_waking;
      const bool is_simulated =
          simulates_ && piece.holder && script_.contexts[piece.holder.index()].runner;
      if (skips_waking || is_simulated) continue;
      // Less work meets fewer turns of a rival, but one who keeps the CPU takes as long as ever.
      const bool is_fixed = piece.is_waking ||
                            (piece.kind == Piece::Kind::kRunnable && piece.dur > kLongestTimeSlice);
      const double factor =
          (is_fixed ? 1 : factors_[piece.context.index()]) *
          (piece.holder ? factors_[piece.holder.index()] : 1) *
          (piece.stack.index() < stack_factors_.size() ? stack_factors_[piece.stack.index()] : 1);
      Duration& sum = simulates_ && piece.kind == Piece::Kind::kOnCpu ? on_cpu : off_cpu;
      sum = std::min(sum + scale(piece.dur, factor), kMaxDuration);
    }
    if (node.server) replay_.busy[node.server.index()] += static_cast<double>(off_cpu + on_cpu);
    if (node.is_endless && on_cpu != 0) on_cpu = kMaxDuration;

    const Timestamp awake = later(now_, off_cpu);
    states_[id.index()].ready_since = has_waited || off_cpu != 0 ? awake : before.ready_since;
    if (on_cpu == 0) return finish_work(id, awake);
    events_.push({awake, id, on_cpu});
  }

  const Script& script_;
  const std::vector<double> factors_;
  const std::vector<double> stack_factors_;
  const bool simulates_;
  Cpus cpus_;
  Timestamp now_ = kMinTimestamp;
  LeastFirst<Event> events_;
  std::vector<State> states_;
  std::vector<Line> lines_;
  /// The servers at which something has changed, and those at which anyone may be waiting.
  std::vector<ServerId> stirred_;
  std::set<ServerId> crowded_;
  Replay replay_;
};

}  // namespace

Replay run(const Script& script, std::span<const Target> targets, CpuTime cpu_time) {
  return Replayer(script, targets, cpu_time).run();
}

}  // namespace weft::explain::replay
