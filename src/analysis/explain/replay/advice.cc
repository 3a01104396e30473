// Tries the few changes that the critical paths suggest, on a part of the trace.
#include "analysis/explain/pipelines/stated.h"
#include "analysis/explain/replay/what_if.h"
#include "analysis/explain/thresholds.h"
#include "trace/machine_facts.h"
#include "trace/pipeline_facts.h"

namespace weft::explain::replay {
namespace {

constexpr double kTwiceAsFast = 0.5;
constexpr size_t kProposals = 3;

/// As a share of the figure before.
double gain_of(const Prediction& prediction, Goal goal) {
  const auto fall = [](auto from, auto to) { return from > 0 ? 1 - real(to) / real(from) : 0; };
  const Figures& before = prediction.before;
  const Figures& after = prediction.after;
  switch (goal) {
    case Goal::kMisses: return fall(before.missed, after.missed);
    case Goal::kTypical: return fall(before.typical, after.typical);
    case Goal::kRate: break;
  }
  return -fall(before.rate_hz, after.rate_hz);
}

UnitId middle_of(const Units& units, const Stream& stream) {
  const auto members = std::ranges::find(
      units.streams, stream.name, [&](const auto& list) { return units[list.front()].stream; });
  return (*members)[members->size() / 2];
}

/// As many units as the budget allows, around the stream's worst incident or else its middle.
std::optional<Window> choose_window(const Index& index, const Stream& stream) {
  const Trace& trace = index.trace;
  const Units& units = index.units;
  const size_t all = units.all.size();
  const double rows = real(trace.slices.size() + trace.thread_states.size() +
                           kRowsOfARun * trace.task_runs.size() + kRowsOfARun * all);
  const double budget = std::max(real(kRowsOfAdvice), rows / kPartOfAdvice);
  if (rows <= budget) return Window::of(units, 0, all);

  size_t middle = middle_of(units, stream).index();
  if (stream.missed != 0 && !stream.patterns.empty()) {
    const Pattern& pattern = stream.patterns.front();
    middle = stream.slow[pattern.incidents[pattern.worst].lead].unit.index();
  }
  // A few long frames may cover much more than their share of the trace.
  for (size_t count = std::max(kLeastCalmFrames, static_cast<size_t>(real(all) * budget / rows));
       count != 0; count /= 2) {
    const size_t first = std::min(middle - std::min(middle, count / 2), all - std::min(all, count));
    const Window window = Window::of(units, first, std::min(all, first + count));
    if (rows * real(window.to - window.from) <= 4 * budget * real(trace.end - trace.start))
      return window;
  }
  return std::nullopt;
}

/// By the name of the innermost slice or task, and of the thread that held a CPU.
struct Times {
  std::map<StringId, Duration> of_work;
  std::map<StringId, Duration> of_hogs;
  /// The threads that did the work, or slept.
  std::set<ThreadId> workers;

  /// Forgets the slices that are the frames themselves: nobody needs advice to halve those.
  void drop_frames(const Units& units, StringId stream) {
    if (units.source == UnitSource::kFrames || units.source == UnitSource::kChosenRound) return;
    const std::string_view title = units.name_of(stream);
    std::erase_if(of_work, [&](const auto& entry) {
      const std::string_view name = units.all.trace.strings[entry.first];
      return name.substr(0, name.rfind('#')) == title || name == title;
    });
  }

  void drop_waits(const std::set<StringId>& waits) {
    for (const StringId name : waits) of_work.erase(name);
  }

  void add(const Script& script, const Node& node) {
    for (const Piece& piece : script.pieces_of(node)) {
      const ThreadId holder =
          piece.holder ? script.contexts[piece.holder.index()].thread : ThreadId();
      const StringId name = script.contexts[piece.context.index()].name;
      if (!holder) workers.insert(script.contexts[piece.context.index()].thread);
      if (holder && !script.index.is_in_pipeline(holder)) {
        if (const StringId hog = script.index.trace.threads[holder].name) of_hogs[hog] += piece.dur;
      } else if (name && piece.kind != Piece::Kind::kRunnable) {
        of_work[name] += piece.dur;
      }
    }
  }
};

/// The names of collectives, and of calls that only wait for a task or for the clock. They look
/// like work where the other side is not in the trace, and nobody can make them faster. Nor
/// can a user speed up Weft's own slices.
std::set<StringId> find_waits(const Index& index, const Graph& graph) {
  const Trace& trace = index.trace;
  std::set<StringId> names;
  if (const StringId own = trace.strings.find(machine_facts::kTracerSlice)) names.insert(own);
  const StringId clock = trace.strings.find(pipeline_facts::kClockCategory);
  for (size_t i = 0; clock && i < trace.slices.size(); ++i) {
    if (trace.slices[SliceId(i)].category == clock) names.insert(trace.slices[SliceId(i)].name);
  }
  for (const TaskId id : trace.tasks.ids()) {
    const std::span<const Edge> edges = graph.into({.task = id});
    const Task task = trace.tasks[id];
    if (!edges.empty() && edges.back().rule == Rule::kCollective) names.insert(task.name);
    const SliceId call =
        task.wait_ts ? index.slice_at(task.wait_utid, *task.wait_ts + 1).id : SliceId();
    if (call && trace.slices[call].ts == *task.wait_ts && index.slices.end_of(call) == task.done_ts)
      names.insert(trace.slices[call].name);
  }
  return names;
}

/// What the ends of the frames that matter had to wait for, each part counted once.
Times find_critical_times(const Script& script, StringId stream, bool only_missed) {
  const Replay replay = run(script, {}, CpuTime::kAsRecorded);
  Times times;
  std::vector<bool> is_seen(script.nodes.size());
  for (const ScriptFrame& frame : script.frames) {
    const Unit unit = script.index.units[frame.unit];
    if (unit.stream != stream || (only_missed && unit.dur <= unit.deadline.value_or(unit.dur)))
      continue;
    for (NodeId id = frame.end; id && !is_seen[id.index()]; id = replay.causes[id.index()]) {
      is_seen[id.index()] = true;
      times.add(script, script[id]);
    }
  }
  times.drop_frames(script.index.units, stream);
  return times;
}

std::vector<StringId> longest(const std::map<StringId, Duration>& times, size_t most) {
  std::vector<StringId> names;
  names.reserve(times.size());
  for (const auto& [name, time] : times) names.push_back(name);
  std::ranges::stable_sort(names, std::greater(), [&](StringId name) { return times.at(name); });
  names.resize(std::min(names.size(), most));
  return names;
}

/// Of the work that is done for the stream.
std::vector<StringId> find_costliest(const Script& script, StringId stream,
                                     const std::set<StringId>& waits) {
  Times times;
  for (const Node& node : script.nodes) {
    if (node.server && script.servers[node.server.index()].streams.contains(stream))
      times.add(script, node);
  }
  times.drop_frames(script.index.units, stream);
  times.drop_waits(waits);
  return longest(times.of_work, 1);
}

std::vector<Target> find_candidates(const Script& script, const Times& critical,
                                    std::span<const StringId> costliest) {
  const Trace& trace = script.index.trace;
  std::vector<StringId> names(costliest.begin(), costliest.end());
  for (const StringId name : longest(critical.of_work, kWorkCandidates)) {
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  std::vector<Target> targets;
  targets.reserve(names.size());
  for (const StringId name : names)
    targets.push_back({{std::string(trace.strings[name]), kTwiceAsFast}, {name}});
  for (const StringId name : longest(critical.of_hogs, kHogCandidates)) {
    Target& target = targets.emplace_back(Target{{std::string(trace.strings[name]), 0}});
    for (const ThreadId thread : trace.threads.ids()) {
      if (trace.threads[thread].name == name) target.threads.insert(thread);
    }
    // The option would name the stream's own threads too, or the one that sends its requests.
    const auto is_needed = [&](ThreadId thread) {
      return script.index.is_in_pipeline(thread) || critical.workers.contains(thread);
    };
    if (std::ranges::any_of(target.threads, is_needed)) targets.pop_back();
  }
  return targets;
}

/// The functions behind the stream's worst patterns, where no slice stands for them.
void add_functions(const Index& index, const Stream& stream, std::vector<Target>& targets) {
  for (const Pattern& pattern : stream.patterns | std::views::take(kProposals)) {
    const Cause& cause = stream.slow[pattern.incidents[pattern.worst].lead].cause;
    const CallsiteId call = cause.function.call;
    // The option would name the C library's function in all its uses, the loop's own sleep too.
    if (!call || cause.blame.kind == Kind::kPreempted || index.stacks.is_runtime(call)) continue;
    const StringId name = index.trace.callsites[call].function;
    const auto has_name = [&](const Target& target) {
      return target.change.name == index.trace.strings[name];
    };
    // Python's "<module>" and "<lambda>" would name many functions.
    if (!name || index.trace.strings[name] == "<module>" ||
        index.stacks.python.is_anonymous(call) || std::ranges::any_of(targets, has_name))
      continue;
    // What typical frames do without could be moved out of the way.
    targets.push_back({.change = {std::string(index.trace.strings[name]),
                                  cause.function.is_new ? 0 : kTwiceAsFast},
                       .functions = {name}});
  }
}

/// Whether no frame was late or lost, and a typical one spent most of its time waiting for the
/// clock.
bool has_time_to_spare(const Explanation& explanation, const Stream& stream) {
  const Index& index = explanation.index();
  if (index.elements.empty() || stream.missed != 0 || !stream.drops.empty()) return false;
  const UnitId middle = middle_of(index.units, stream);
  if (!index.units[middle].is_complete()) return false;
  Duration waited = 0;
  for (const Cause& cause : explanation.causes_of({middle})) {
    if (is_clock_wait(index.trace, cause.activity)) waited += cause.dur;
  }
  return waited > index.units[middle].dur / 2;
}

}  // namespace

bool gains(const Prediction& prediction, Goal goal) {
  return gain_of(prediction, goal) >= kLeastGain;
}

std::optional<Advice> find_advice(const Explanation& explanation) {
  const Index& index = explanation.index();
  const std::span<const Stream> streams = explanation.streams();
  const auto stream = std::ranges::max_element(streams, {}, [](const Stream& one) {
    return std::pair(one.missed, real(one.frames) * real(one.typical.value_or(0)));
  });
  if (stream == streams.end() || !stream->typical) return std::nullopt;
  // A thread that wakes by the clock has no rate or median worth a change.
  const bool wakes_by_clock = index.units.source == UnitSource::kWakeUps;
  if (wakes_by_clock && stream->missed == 0) return std::nullopt;
  if (has_time_to_spare(explanation, *stream)) return std::nullopt;
  const std::optional<Window> window = choose_window(index, *stream);
  if (!window) return std::nullopt;
  const Forecaster forecaster(index, explanation.graph(), *window);
  const Script& script = forecaster.script();

  Advice advice{.stream = stream->name};
  size_t missed = 0;
  for (const ScriptFrame& frame : script.frames) {
    const Unit unit = index.units[frame.unit];
    if (unit.stream != stream->name) continue;
    advice.frames = {advice.frames ? advice.frames->first : unit.number, unit.number};
    if (unit.deadline && unit.dur > *unit.deadline) ++missed;
  }
  if (!advice.frames) return std::nullopt;
  if (window->next.index() - window->first.index() == index.units.all.size()) advice.frames.reset();

  const std::set<StringId> waits = find_waits(index, explanation.graph());
  const std::vector<StringId> costliest = find_costliest(script, stream->name, waits);
  Times critical = find_critical_times(script, stream->name, missed != 0);
  critical.drop_waits(waits);
  std::vector<Target> targets = find_candidates(script, critical, costliest);
  add_functions(index, *stream, targets);
  std::vector<Proposal> tried(targets.size());
  index.for_each_job(targets.size(), [&](size_t i) {
    const std::vector<Prediction> all = forecaster.predict({&targets[i], 1});
    tried[i] = {targets[i].change, !targets[i].threads.empty(),
                *std::ranges::find(all, stream->name, &Prediction::stream)};
  });
  if (tried.empty()) return std::nullopt;

  // If no one change helps with the stream's problem, a shorter frame is the next best thing.
  const Prediction& any = tried.front().prediction;
  const bool lacks_rate = any.before.rate_hz > 0 && (!any.is_paced || stream->is_saturated);
  for (const Goal goal : {Goal::kMisses, Goal::kRate, Goal::kTypical}) {
    if ((goal == Goal::kRate && !lacks_rate) || (goal != Goal::kMisses && wakes_by_clock)) continue;
    advice.goal = goal;
    std::ranges::copy_if(tried, std::back_inserter(advice.best),
                         [&](const Proposal& one) { return gains(one.prediction, goal); });
    if (!advice.best.empty()) break;
  }
  if (!costliest.empty() && !gains(any, advice.goal)) advice.in_vain = tried.front();
  // Of two that gain the same, removing a hog leaves the program as it is.
  std::ranges::stable_sort(advice.best, std::greater(), [&](const Proposal& one) {
    return std::tuple(gain_of(one.prediction, advice.goal), one.is_hog,
                      gain_of(one.prediction, Goal::kTypical));
  });
  advice.best.resize(std::min(advice.best.size(), kProposals));
  return advice;
}

}  // namespace weft::explain::replay
