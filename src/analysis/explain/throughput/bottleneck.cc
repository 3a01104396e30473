#include <fmt/core.h>

#include <array>
#include <map>
#include <set>

#include "analysis/explain/activity.h"
#include "analysis/explain/throughput/buffers.h"
#include "analysis/explain/throughput/parts.h"
#include "analysis/explain/throughput/throughput.h"
#include "analysis/percentile.h"
#include "trace/query/busy.h"
#include "trace/query/watched.h"

namespace weft::explain {
namespace {

/// Hand-overs and jitter keep even a bottleneck idle for some of the time.
constexpr double kSaturated = 0.85;
/// What is left of this much may be the cost of a loop, or of a scope.
constexpr double kNearlyAll = 0.95;
/// Frames that end at under this share of the rate at which they begin are piling up.
constexpr double kKeepingUp = 0.9;
/// A frame that begins within this share of a period after another's end has waited for it.
constexpr double kAtOnce = 0.02;
/// More parts of a thread would only crowd the report.
constexpr size_t kMostParts = 5;

double real(auto number) { return static_cast<double>(number); }

/// The time in which events were recorded. Every share is of that alone.
struct Watched {
  Coverage pipeline;
  Coverage engines;
  Coverage kernel;
};

Watched find_watched(const Index& index) {
  const Trace& trace = index.trace;
  std::set<ThreadId> threads;
  for (const ThreadId thread : trace.frames.column<&Frame::begin_utid>()) threads.insert(thread);
  for (const ThreadId thread : trace.threads.ids()) {
    if (index.is_in_pipeline(thread)) threads.insert(thread);
  }
  return {watched_time(trace, std::vector(threads.begin(), threads.end())), watched_time(trace),
          watched_time_of_kernel(trace)};
}

/// The frames that the figures are of.
struct Spell {
  std::span<const UnitId> complete;
  /// With those between them that are not.
  std::span<const UnitId> all;
  bool is_backlog = false;
  Interval bounds;
  /// Without the time in which a device finishes the last frame, and the threads have no next one.
  Interval host_bounds;
  double frames_in_flight = 0;
  /// The share of the time with any frame in flight.
  double occupied = 0;
  double begins_hz = 0;
  /// That of begins, if it is higher only since the first frame was slow.
  double ends_hz = 0;

  bool keeps_up() const { return ends_hz >= kKeepingUp * begins_hz || frames_in_flight <= 1; }
};

/// The end of a unit's last turn, if the device goes on with it from there; else its own end.
Timestamp end_on_host(const Index& index, UnitId id) {
  const Unit unit = index.units[id];
  Timestamp end = unit.end();
  if (!unit.last_task) return end;
  for (const Work& work : index.work_of(id)) {
    if (work.turn && work.end > unit.begin()) end = work.end;
  }
  return end;
}

/// A backlog that lasts for a good part of the run would be lost in the mean of the whole.
std::span<const UnitId> longest_backlog(const Units& units, std::span<const UnitId> frames) {
  const auto overlap = [&](UnitId one, UnitId next) { return units[next].ts < units[one].end(); };
  if (std::ranges::adjacent_find(frames, overlap) == frames.end()) return frames;
  std::vector<Duration> durations;
  durations.reserve(frames.size());
  for (const UnitId id : frames) durations.push_back(units[id].dur);
  const Duration quick = percentile(std::span(durations), 10);
  std::span<const UnitId> longest;
  for (size_t first = 0, next = 1; next < frames.size(); ++next) {
    if (units[frames[next]].dur / 2 <= quick || !overlap(frames[next - 1], frames[next]))
      first = next;
    if (next - first >= longest.size()) longest = frames.subspan(first, next - first + 1);
  }
  const bool is_a_good_part = longest.size() >= std::max<size_t>(10, frames.size() / 5) &&
                              longest.size() < frames.size() - frames.size() / 4;
  return is_a_good_part ? longest : frames;
}

/// How many of `beat_of(frame)` come in a second; 0 if that is unknown.
double rate_of(const Index& index, std::span<const UnitId> frames, auto beat_of) {
  const auto beats =
      frames | std::views::transform([&](UnitId id) { return beat_of(index.units[id]); });
  if (index.losses.empty()) {
    // The first and the last then say it all, and there may be millions between them.
    const auto [first, last] = std::ranges::minmax(beats, {}, &Beat::ts);
    return first.ts == last.ts ? 0 : real(frames.size() - 1) * kSecond / real(last.ts - first.ts);
  }
  std::vector<Beat> list(beats.begin(), beats.end());
  if (!std::ranges::is_sorted(list, {}, &Beat::ts)) std::ranges::stable_sort(list, {}, &Beat::ts);
  return pace_of(index.trace, list).rate_hz.value_or(0);
}

double rate_of_begins(const Index& index, std::span<const UnitId> frames) {
  return rate_of(index, frames, [](const Unit& unit) { return Beat{unit.ts, unit.begin_thread}; });
}

double rate_of_ends(const Index& index, std::span<const UnitId> frames) {
  const Timestamp first_end = index.units[frames.front()].end();
  return rate_of(index, frames, [&](const Unit& unit) {
    return Beat{std::max(first_end, unit.end()),
                unit.end_track ? index.trace.tracks[unit.end_track].utid : ThreadId()};
  });
}

/// Both lists are in order of time.
Spell choose_spell(const Index& index, std::span<const UnitId> all,
                   std::span<const UnitId> complete, const Coverage& watched) {
  const Units& units = index.units;
  const std::span<const UnitId> frames = longest_backlog(units, complete);
  Spell spell{
      frames,
      {std::ranges::lower_bound(all, frames.front()), std::ranges::upper_bound(all, frames.back())},
      frames.size() < complete.size()};
  Utilisation occupied(watched, {kMinTimestamp, kMaxTimestamp});
  double sum = 0;
  for (const UnitId id : frames) {
    const Interval flight{units[id].begin(), units[id].end()};
    sum += real(watched.within(flight));
    occupied.add(flight);
  }
  spell.bounds = {units[frames.front()].begin(), occupied.last_gap().from};
  if (const Duration span = watched.within(spell.bounds); span != 0) {
    spell.frames_in_flight = sum / real(span);
    spell.occupied = real(watched.total() - occupied.idle()) / real(span);
  }
  spell.begins_hz = rate_of_begins(index, frames);
  const double ends_hz = rate_of_ends(index, frames);
  // The first step that ends with its device work fills the pipeline, and so is longer than a
  // period.
  const bool is_by_ends = ends_hz < spell.begins_hz || units[frames.front()].last_task;
  spell.ends_hz = ends_hz != 0 && is_by_ends ? ends_hz : spell.begins_hz;
  const Duration tail = units[frames.back()].end() - end_on_host(index, frames.back());
  spell.host_bounds = {spell.bounds.from, std::max(spell.bounds.from, spell.bounds.to - tail)};
  return spell;
}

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
};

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
          share_in(RunState::kRunning), share_in(RunState::kRunnable), share_in(RunState::kAsleep)};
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

class Survey {
 public:
  Survey(const Index& index, const Spell& spell, const Watched& watched)
      : index_(index), spell_(spell), watched_(watched) {}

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
      resource.used += use.in_turns / real(resource.members);
      resource.running += use.running / real(resource.members);
      resource.asleep += use.asleep / real(resource.members);
    }

    std::vector<Resource> parts = find_notable_parts(threads, resource);
    const StringId around = crew.example ? slice_around(index_, crew.example) : StringId();
    if (!parts.empty() && parts.front().used >= kNearlyAll * resource.used) {
      resource.name = parts.front().name;
    } else if (parts.empty() && around) {
      resource.name = trace.strings[around];
    } else {
      resource.type = Resource::Type::kThreads;
      resource.parts = std::move(parts);
    }
    return resource;
  }

  Resource of_engine(TrackId engine, const Visits& visits, const Utilisation& use) {
    const Track track = index_.trace.tracks[engine];
    if (const auto servants = index_.servants_of_device.find(track.device);
        servants != index_.servants_of_device.end()) {
      for (const ThreadId thread : servants->second) of_thread(thread);
    }
    const double used = use.share().value_or(0);
    const double own = visits.time / std::max(1.0, real(watched_.engines.within(spell_.bounds)));
    return {.type = Resource::Type::kEngine,
            .name = std::string(index_.trace.strings[track.name]),
            .host = index_.trace.strings[track.device],
            .members = 1,
            .used = used,
            .used_by_others = std::max(0.0, used - own),
            .position = visits.position()};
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

  /// On average, how many of the threads that were asked about had no CPU.
  double threads_waiting() const {
    double waiting = 0;
    for (const auto& [thread, use] : threads_) waiting += use.runnable;
    return waiting;
  }

 private:
  std::vector<Resource> find_notable_parts(const std::set<ThreadId>& threads,
                                           const Resource& whole) const {
    const double span = real(watched_.pipeline.within(spell_.host_bounds)) * real(whole.members);
    std::vector<Resource> parts;
    for (const Part& part : find_parts(index_, threads, watched_.pipeline, spell_.host_bounds)) {
      if (real(part.dur) <= (1 - kNearlyAll) * whole.used * span || parts.size() == kMostParts)
        break;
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
    if (is_new) entry->second = use_of(index_, thread, spell_, watched_);
    return entry->second;
  }

  const Index& index_;
  const Spell& spell_;
  const Watched& watched_;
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
  if (resources.empty() || resources.front().used < kSaturated) return;
  const double full = std::max(kSaturated, 0.93 * resources.front().used);
  const auto bottleneck = std::ranges::max_element(resources, {}, [&](const Resource& resource) {
    return std::tuple(resource.used >= full, resource.position);
  });
  std::rotate(resources.begin(), bottleneck, bottleneck + 1);
}

/// Others may fill the CPUs. They are the limit only if the pipeline is short of them, and no stage
/// has all that it can use.
void add_cpus(const Survey& survey, const Spell& spell, std::vector<Resource>& resources) {
  const Resource cpus = survey.of_cpus();
  const bool is_limit =
      cpus.used >= kSaturated && survey.threads_waiting() >= 0.25 && spell.occupied >= kSaturated &&
      std::ranges::none_of(resources,
                           [](const Resource& resource) { return resource.running >= kSaturated; });
  if (is_limit) resources.insert(resources.begin(), cpus);
  if (!is_limit && !resources.empty()) resources.push_back(cpus);
}

/// N, if there are never more than N frames in flight, and nearly each begins as soon as there are
/// fewer; else 0.
size_t find_most_in_flight(const Index& index, const Spell& spell) {
  if (spell.frames_in_flight <= 1 || spell.ends_hz == 0) return 0;
  const std::span<const UnitId> frames = spell.complete;
  std::vector<Timestamp> ends;
  ends.reserve(frames.size());
  for (const UnitId id : frames) ends.push_back(index.units[id].end());
  std::ranges::sort(ends);
  size_t most = 1;
  for (size_t i = 0; i < frames.size(); ++i) {
    while (most <= i && ends[i - most] > index.units[frames[i]].begin()) ++most;
  }
  size_t prompt = 0;
  for (size_t i = most; i < frames.size(); ++i) {
    const Duration pause = index.units[frames[i]].begin() - ends[i - most];
    prompt += real(pause) * spell.ends_hz <= kAtOnce * kSecond;
  }
  const bool is_bound = most > 1 && frames.size() >= 4 * most &&
                        real(prompt) >= kSaturated * real(frames.size() - most);
  return is_bound ? most : 0;
}

std::vector<Resource> find_resources(const Index& index, const Spell& spell,
                                     const Watched& watched) {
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

  Survey survey(index, spell, watched);
  std::vector<Resource> resources;
  resources.reserve(stages.size() + engines.size() + 1);
  for (const auto& [threads, crew] : join_stages(stages))
    resources.push_back(survey.of_threads(threads, crew));
  tell_apart(index.trace, resources);
  // Everyone's work counts, since it all keeps an engine from this stream.
  std::vector uses(engines.empty() ? 0 : index.trace.tracks.size(),
                   Utilisation(watched.engines, spell.bounds));
  if (!engines.empty()) {
    for_each_engine_interval(index.trace, [&](TrackId engine, Interval busy, Id<TaskRun>) {
      uses[engine.index()].add(busy);
    });
  }
  for (const auto& [engine, visits] : engines)
    resources.push_back(survey.of_engine(engine, visits, uses[engine.index()]));
  put_bottleneck_first(resources);
  if (index.sees_all_threads && index.cpu_count != 0) add_cpus(survey, spell, resources);
  return resources;
}

/// Sets `limit`, and adds what goes with it.
void find_limit(const Index& index, const Spell& spell, Throughput& throughput) {
  std::vector<Resource>& resources = throughput.resources;
  if (!resources.empty() && resources.front().used >= kSaturated) {
    throughput.limit = Limit::kResource;
  } else if (const auto buffers = find_limiting_buffers(index, spell.complete, spell.bounds);
             !buffers.empty()) {
    resources.insert(resources.begin(), buffers.begin(), buffers.end());
    throughput.limit = Limit::kBuffers;
  } else if (spell.occupied >= kNearlyAll && spell.frames_in_flight <= 1.01 * spell.occupied) {
    throughput.limit = Limit::kOneAtATime;
  } else if (const size_t most = find_most_in_flight(index, spell); most != 0) {
    throughput.most_in_flight = most;
    throughput.limit = Limit::kInFlight;
  } else {
    throughput.limit = spell.keeps_up() && !spell.is_backlog ? Limit::kSource : Limit::kUnknown;
  }
}

/// There is none if its rate is unknown.
std::optional<Throughput> survey_stream(const Index& index, std::span<const UnitId> all,
                                        const Watched& watched) {
  const Units& units = index.units;
  const auto is_complete = [&](UnitId id) { return units[id].is_complete(); };
  std::vector<UnitId> some;
  const bool is_all_complete = std::ranges::all_of(all, is_complete);
  if (!is_all_complete) std::ranges::copy_if(all, std::back_inserter(some), is_complete);
  const Spell spell = choose_spell(index, all, is_all_complete ? all : some, watched.pipeline);

  const Unit first = units[spell.all.front()];
  Throughput throughput{.stream = first.stream,
                        .since_frame = spell.is_backlog ? first.number : MaybeInt(),
                        .frames_in_flight = spell.frames_in_flight,
                        .resources = find_resources(index, spell, watched)};
  find_limit(index, spell, throughput);
  // A source's rate includes the frames that were dropped.
  throughput.rate_hz =
      throughput.limit == Limit::kSource ? rate_of_begins(index, all) : spell.ends_hz;
  if (throughput.rate_hz == 0) return std::nullopt;
  return throughput;
}

}  // namespace

std::vector<Resource> with_parts(std::span<const Resource> resources) {
  std::vector<Resource> all;
  for (const Resource& resource : resources) {
    all.push_back(resource);
    std::ranges::copy(resource.parts, std::back_inserter(all));
  }
  return all;
}

std::string_view name_of(Resource::Type type) {
  constexpr std::array<std::string_view, 5> kNames = {"stage", "thread", "engine", "cpus",
                                                      "buffers"};
  return kNames[static_cast<size_t>(type)];
}

std::string_view name_of(Limit limit) {
  constexpr std::array<std::string_view, 6> kNames = {"bottleneck", "buffers", "one_at_a_time",
                                                      "in_flight",  "source",  "unknown"};
  return kNames[static_cast<size_t>(limit)];
}

std::vector<Throughput> find_throughput(const Index& index) {
  const Units& units = index.units;
  std::vector<std::pair<ptrdiff_t, std::span<const UnitId>>> streams;
  for (const std::vector<UnitId>& frames : units.streams) {
    const ptrdiff_t complete =
        std::ranges::count_if(frames, [&](UnitId id) { return units[id].is_complete(); });
    if (complete >= 3) streams.emplace_back(complete, frames);
  }
  std::ranges::sort(streams, {}, [&](const auto& stream) {
    return std::pair(-stream.first, units[stream.second.front()].stream);
  });

  const Watched watched = find_watched(index);
  std::vector<Throughput> all;
  for (const auto& [complete, frames] : streams | std::views::take(kMostStreams)) {
    if (auto throughput = survey_stream(index, frames, watched))
      all.push_back(*std::move(throughput));
  }
  std::ranges::sort(all, {}, &Throughput::stream);
  return all;
}

}  // namespace weft::explain
