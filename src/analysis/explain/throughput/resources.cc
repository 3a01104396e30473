#include "analysis/explain/throughput/resources.h"

#include <fmt/core.h>

#include <map>
#include <set>

#include "analysis/explain/activity.h"
#include "analysis/explain/throughput/parts.h"
#include "analysis/explain/throughput/quota.h"
#include "analysis/explain/throughput/ranks.h"
#include "trace/query/busy.h"

namespace weft::explain {
namespace {

/// The share of the host's watched time that is in the rows of `key` which `count`.
template <typename Row>
double share_of(const Spell& spell, const Coverage& watched, const Timeline<Row>& timeline,
                size_t key, auto counts) {
  Utilisation use(watched, spell.host_bounds);
  timeline.for_each_between(key, spell.host_bounds.from, spell.host_bounds.to,
                            [&](Id<Row> id, Timestamp ts, Timestamp end) {
                              if (counts(id, end)) use.add({ts, end});
                            });
  return use.share().value_or(0);
}

/// Shares of the spell.
struct ThreadUse {
  double in_turns = 0;
  double running = 0;
  double runnable = 0;
  double asleep = 0;  // in its turns, and for no task
  double held = 0;    // in its turns, by another stage
  /// The time that counts as use, if that is not all that was watched.
  std::optional<Coverage> counted;
};

/// Whether a thread slept in a turn until one of another stage woke it, as at a full queue.
bool is_held(const Index& index, ThreadId thread, const ThreadState& state, Timestamp end) {
  if (index.state_of(state) != RunState::kAsleep) return false;
  const auto turn = index.turns.at(thread.index(), end);
  const auto wake = turn.id && turn.from <= state.ts ? index.states.after(state) : std::nullopt;
  return wake && wake->waker_utid && !index.turns.all(wake->waker_utid.index()).empty() &&
         index.role_of(wake->waker_utid) != index.role_of(thread);
}

ThreadUse use_of(const Index& index, ThreadId thread, const Spell& spell, const Watched& watched) {
  const auto share_in = [&](RunState state) {
    if (state == RunState::kAsleep && !index.task_waits[thread.index()].empty()) return 0.0;
    return share_of(spell, watched.kernel, index.states, thread.index(),
                    [&](Id<ThreadState> id, Timestamp end) {
                      return index.state_of(index.trace.thread_states[id]) == state &&
                             (state != RunState::kAsleep || index.turns.at(thread.index(), end).id);
                    });
  };
  return {share_of(spell, watched.pipeline, index.turns, thread.index(),
                   [](TurnId, Timestamp) { return true; }),
          share_in(RunState::kRunning), share_in(RunState::kRunnable), share_in(RunState::kAsleep),
          share_of(spell, watched.kernel, index.states, thread.index(),
                   [&](Id<ThreadState> id, Timestamp end) {
                     return is_held(index, thread, index.trace.thread_states[id], end);
                   })};
}

/// How far into a stream's frames they came to a stage or engine, and how long they stayed.
struct Visits {
  double offsets = 0;
  size_t count = 0;
  double time = 0;

  void add(const Visits& more) {
    offsets += more.offsets;
    count += more.count;
    time += more.time;
  }
  double position() const { return offsets / real(count); }
};

/// The work of some threads at one stage, or at several.
struct Crew {
  Visits visits;
  std::map<ThreadId, double> times;
  /// None if they serve several stages.
  TurnId example;
};

/// Threads are free for no stage while they are in any, so stages on the same threads are one. A
/// stage that only some of a pool happened to serve is left to the pool.
std::vector<std::pair<std::set<ThreadId>, Crew>> join_stages(const std::map<size_t, Crew>& stages) {
  std::map<std::set<ThreadId>, Crew> crews;
  for (const auto& [number, stage] : stages) {
    const auto threads = std::views::keys(stage.times);
    const auto [entry, is_new] = crews.try_emplace({threads.begin(), threads.end()}, stage);
    if (is_new) continue;
    Crew& crew = entry->second;
    crew.visits.add(stage.visits);
    for (const auto& [thread, time] : stage.times) crew.times[thread] += time;
    crew.example = {};
  }
  std::map<ThreadId, double> longest;
  for (const auto& [threads, crew] : crews) {
    for (const auto& [thread, time] : crew.times) longest[thread] = std::max(longest[thread], time);
  }
  std::erase_if(crews, [&](const auto& entry) {
    return std::ranges::all_of(
        entry.second.times, [&](const auto& own) { return own.second < longest[own.first] / 4; });
  });
  return {crews.begin(), crews.end()};
}

/// Takes the thread's marked waits for tasks out of its use.
void discount_task_waits(const Index& index, ThreadId thread, const Spell& spell,
                         const Watched& watched, ThreadUse& use) {
  if (index.task_waits[thread.index()].empty()) return;
  const Interval bounds = spell.host_bounds;
  const Coverage lost = watched.pipeline.rest_of(bounds);
  std::vector<Interval> gaps(lost.intervals().begin(), lost.intervals().end());
  for (const TaskWait& wait : index.task_waits[thread.index()])
    gaps.push_back(Interval{wait.ts, wait.end}.clipped_to(bounds));
  const Coverage& counted = use.counted.emplace(Coverage(std::move(gaps)).rest_of(bounds));
  const double part = real(counted.total()) / std::max(1.0, real(watched.pipeline.within(bounds)));
  use.in_turns = part * share_of(spell, counted, index.turns, thread.index(),
                                 [](TurnId, Timestamp) { return true; });
  use.held = part * share_of(spell, counted, index.states, thread.index(),
                             [&](Id<ThreadState> id, Timestamp end) {
                               return is_held(index, thread, index.trace.thread_states[id], end);
                             });
}

Resource survey_engine(const Index& index, TrackId engine, const Visits& visits,
                       const Utilisation& use, Duration span) {
  const Track track = index.trace.tracks[engine];
  const double used = use.share().value_or(0);
  return {.type = Resource::Type::kEngine,
          .name = std::string(index.trace.strings[track.name]),
          .host = index.trace.strings[track.device],
          .members = 1,
          .used = used,
          .used_by_others = std::max(0.0, used - visits.time / std::max(1.0, real(span))),
          .position = visits.position()};
}

/// Of threads and their CPUs.
class Survey {
 public:
  Survey(const Index& index, const Spell& spell, const Watched& watched, bool are_waits_use)
      : index_(index), spell_(spell), watched_(watched), are_waits_use_(are_waits_use) {}

  /// A slice gives its name only to a share that is its own. Otherwise that is the threads'.
  Resource of_threads(const std::set<ThreadId>& threads, const Crew& crew) {
    const Trace& trace = index_.trace;
    const std::string_view name = name_of(trace, *threads.begin());
    Resource resource{.type = Resource::Type::kStage,
                      .name = std::string(threads.size() == 1 ? name : role_name(name)),
                      .host = role_name(name),
                      .members = threads.size(),
                      .position = crew.visits.position(),
                      .thread = *threads.begin()};
    for (const ThreadId thread : threads) {
      const ThreadUse& use = of_thread(thread);
      const double held = std::min(use.held, use.in_turns);
      resource.used += (use.in_turns - held) / real(resource.members);
      resource.held += held / real(resource.members);
      resource.running += use.running / real(resource.members);
      resource.runnable += use.runnable / real(resource.members);
      resource.asleep += std::max(0.0, use.asleep - held) / real(resource.members);
    }

    std::vector<Resource> parts = find_notable_parts(threads, resource);
    const StringId around = crew.example ? slice_around(index_, crew.example) : StringId();
    if (!parts.empty() && parts.front().used >= kNearlyAll * resource.used) {
      resource.name = parts.front().name;
    } else if (parts.empty() && around && !index_.elements.is_queue(around)) {
      resource.name = trace.strings[around];
    } else {
      resource.type = Resource::Type::kThreads;
      resource.parts = std::move(parts);
    }
    return resource;
  }

  void add_servants_of(TrackId engine) {
    const auto servants = index_.servants_of_device.find(index_.trace.tracks[engine].device);
    if (servants == index_.servants_of_device.end()) return;
    for (const ThreadId thread : servants->second) of_thread(thread);
  }

  Resource of_cpus() const {
    double busy = 0;
    for (size_t cpu = 0; cpu < index_.cpu_count; ++cpu) {
      busy += share_of(spell_, watched_.kernel, index_.sched, cpu, [&](Id<Sched> id, Timestamp) {
        return static_cast<bool>(index_.trace.sched[id].utid);
      });
    }
    return {.type = Resource::Type::kCpus,
            .name = "CPUs",
            .members = index_.cpu_count,
            .used = busy / real(index_.cpu_count)};
  }

  /// Whether the threads that were asked about wait for CPUs which they fill themselves, or lose a
  /// large part of their time to others.
  bool is_short_of_cpus() const {
    double running = 0;
    double waiting = 0;
    double at_work = 0;
    for (const auto& [thread, use] : threads_) {
      running += use.running;
      waiting += use.runnable;
      at_work += use.running + use.runnable + std::max(0.0, use.asleep - use.held);
    }
    return waiting >= 0.25 &&
           (running >= kSaturated * real(index_.cpu_count) || waiting >= kStarvedShare * at_work);
  }

  /// One that takes a good part of the time of a thread, where frames have none to spare.
  std::optional<Resource> limiting_quota() const {
    const bool is_pressed = spell_.is_one_at_a_time() || !spell_.keeps_up();
    std::optional<Resource> worst;
    for (const auto& [thread, use] : threads_) {
      const bool is_full = std::max(use.in_turns, use.running + use.runnable) >= kSaturated;
      const double least = worst ? worst->used : 1 - kSaturated;
      if (use.runnable <= least || !(is_full || is_pressed)) continue;
      std::optional<Resource> quota = find_quota(index_, thread, spell_, watched_.kernel);
      // Threads that mostly wait their turn would get no CPU without the quota either.
      if (quota && quota->used > std::max(least, use.runnable / 2)) worst = std::move(quota);
    }
    return worst;
  }

 private:
  std::vector<Resource> find_notable_parts(const std::set<ThreadId>& threads,
                                           const Resource& whole) const {
    const double span = real(watched_.pipeline.within(spell_.host_bounds)) * real(whole.members);
    const auto counted = [&](ThreadId thread) -> const Coverage& {
      const std::optional<Coverage>& own = threads_.at(thread).counted;
      return own ? *own : watched_.pipeline;
    };
    std::vector<Resource> parts;
    for (const Part& part : find_parts(index_, threads, counted, spell_.host_bounds)) {
      if (real(part.dur) <= (1 - kNearlyAll) * whole.used * span || parts.size() == kMostParts)
        break;
      // The time in a queue is a wait for room, and no work.
      if (index_.elements.is_queue(part.name)) continue;
      parts.push_back({.type = Resource::Type::kStage,
                       .name = std::string(index_.trace.strings[part.name]),
                       .host = whole.host,
                       .members = whole.members,
                       .used = real(part.dur) / span});
    }
    return parts;
  }

  const ThreadUse& of_thread(ThreadId thread) {
    const auto [entry, is_new] = threads_.try_emplace(thread);
    if (!is_new) return entry->second;
    entry->second = use_of(index_, thread, spell_, watched_);
    if (!are_waits_use_) discount_task_waits(index_, thread, spell_, watched_, entry->second);
    return entry->second;
  }

  const Index& index_;
  const Spell& spell_;
  const Watched& watched_;
  bool are_waits_use_;
  std::map<ThreadId, ThreadUse> threads_;
};

/// A stage is told from a namesake by the name of its threads, and threads by the first one's id.
void tell_apart(const Trace& trace, std::span<Resource> resources) {
  std::map<std::string_view, size_t> by_name;
  std::map<std::pair<std::string_view, std::string_view>, size_t> by_both;
  const auto both = [&](const Resource& resource) {
    return std::pair<std::string_view, std::string_view>(resource.name,
                                                         name_of(trace, resource.thread));
  };
  std::map<std::string_view, size_t> threads;
  for (const StringId name : trace.threads.column<&Thread::name>()) ++threads[trace.strings[name]];
  for (const Resource& resource : resources) {
    ++by_name[resource.name];
    ++by_both[both(resource)];
  }
  for (Resource& resource : resources) {
    const std::string_view thread = name_of(trace, resource.thread);
    const bool is_one_thread = resource.type == Resource::Type::kThreads && resource.members == 1;
    const MaybeInt tid = trace.threads[resource.thread].tid;
    if (tid && (by_both[both(resource)] > 1 ||
                (is_one_thread && (thread.empty() || threads[thread] > 1)))) {
      resource.distinction = fmt::format("tid {}", *tid);
    } else if (resource.type == Resource::Type::kStage && by_name[resource.name] > 1) {
      resource.distinction = thread;
    }
  }
}

/// A stage that waits for a later one is as full as that, so of the fullest, the last is to blame.
void put_bottleneck_first(std::vector<Resource>& resources) {
  std::ranges::stable_sort(resources, std::greater(), &Resource::used);
  if (!is_any_full(resources)) return;
  const double most = resources.front().used;
  const double full = std::max(most >= kSaturated ? kSaturated : 0, 0.93 * most);
  const auto bottleneck = std::ranges::max_element(resources, {}, [&](const Resource& resource) {
    return std::tuple(resource.used >= full, resource.position);
  });
  std::rotate(resources.begin(), bottleneck, bottleneck + 1);
}

/// Whether it is full, and more CPU time would do little for it.
bool is_full_anyway(const Resource& resource) {
  return resource.running >= kSaturated ||
         (resource.used >= kSaturated && resource.asleep > resource.runnable);
}

/// Others may fill the CPUs. They, or a quota of them, are the limit only if the pipeline is short
/// of CPU time.
void add_cpus(const Index& index, const Survey& survey, const Spell& spell,
              std::vector<Resource>& resources) {
  if (resources.empty()) return;
  const bool may_limit = resources.front().type != Resource::Type::kRank &&
                         std::ranges::none_of(resources, is_full_anyway);
  const bool is_engine_full =
      resources.front().type == Resource::Type::kEngine && resources.front().used >= kSaturated;
  const std::optional<Resource> quota =
      may_limit && !is_engine_full ? survey.limiting_quota() : std::nullopt;
  if (quota) resources.insert(resources.begin(), *quota);
  if (!index.sees_all_threads || index.cpu_count == 0) return;
  const Resource cpus = survey.of_cpus();
  const bool is_limit = may_limit && !quota && cpus.used >= kSaturated &&
                        spell.occupied >= kSaturated && survey.is_short_of_cpus();
  resources.insert(is_limit ? resources.begin() : resources.end(), cpus);
}

}  // namespace

bool is_any_full(std::span<const Resource> resources) {
  return std::ranges::any_of(resources, [&](const Resource& resource) {
    // Others may fill the CPUs, which are the limit only where they come first.
    const bool counts = resource.type != Resource::Type::kCpus || &resource == resources.data();
    return counts && resource.used + resource.held >= kSaturated;
  });
}

std::vector<Resource> find_resources(const Index& index, const Spell& spell, const Watched& watched,
                                     const Edges& collectives) {
  const Units& units = index.units;
  std::map<size_t, Crew> stages;
  std::map<TrackId, Visits> engines;
  for (const UnitId id : spell.all) {
    const Timestamp begin = units[id].begin();
    for (const Work& work : index.work_of(id)) {
      if (work.turn) {
        const Turn turn = units.turns[work.turn];
        Crew& stage = stages[index.stage_number(work.turn)];
        stage.visits.add({real(turn.ts - begin), 1, real(turn.dur)});
        stage.times[turn.thread] += real(turn.dur);
        stage.example = work.turn;
      }
      for (const Id<TaskRun> run_id : index.task_runs.all(work.task.index())) {
        const TaskRun run = index.trace.task_runs[run_id];
        engines[run.track_id].add({real(run.ts - begin), 1, real(run.dur)});
      }
    }
  }

  // Everyone's work counts, since it all keeps an engine from this stream.
  std::vector uses(engines.empty() ? 0 : index.trace.tracks.size(),
                   Utilisation(watched.engines, spell.bounds));
  if (!engines.empty()) {
    for_each_engine_interval(index.trace, [&](TrackId engine, Interval busy, Id<TaskRun>) {
      uses[engine.index()].add(busy);
    });
  }
  const RankWaits rank_waits(index, collectives, spell, watched.engines);
  std::vector<Resource> of_engines;
  for (const auto& [engine, visits] : engines) {
    of_engines.push_back(survey_engine(index, engine, visits, uses[engine.index()],
                                       watched.engines.within(spell.bounds)));
    rank_waits.discount(engine, of_engines.back());
  }
  const std::optional<Resource> rank =
      spell.occupied >= kSaturated ? rank_waits.slower_rank() : std::nullopt;

  // A thread that waits for a task is taken only if other frames could have used it, and the
  // device could have taken their tasks.
  const bool are_waits_use =
      !spell.is_one_at_a_time() && !rank && std::ranges::none_of(of_engines, [](const auto& one) {
        return one.used + one.awaiting_ranks >= kSaturated;
      });
  Survey survey(index, spell, watched, are_waits_use);
  std::vector<Resource> resources;
  for (const auto& [threads, crew] : join_stages(stages))
    resources.push_back(survey.of_threads(threads, crew));
  tell_apart(index.trace, resources);
  for (const TrackId engine : std::views::keys(engines)) survey.add_servants_of(engine);
  resources.insert(resources.end(), of_engines.begin(), of_engines.end());
  put_bottleneck_first(resources);
  // A wait that the rank's other work hides costs nothing.
  if (rank && !is_any_full(resources)) resources.insert(resources.begin(), *rank);
  add_cpus(index, survey, spell, resources);
  return resources;
}

}  // namespace weft::explain
