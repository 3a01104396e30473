#include <map>
#include <set>

#include "analysis/explain/activity.h"
#include "analysis/explain/throughput/throughput.h"
#include "analysis/percentile.h"
#include "trace/query/busy.h"
#include "trace/query/watched.h"

namespace weft::explain {
namespace {

constexpr double kSaturated = 0.85;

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
  double frames_in_flight = 0;
  /// The share of the time with any frame in flight.
  double occupied = 0;
};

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

/// Both lists are in order of time.
Spell choose_spell(const Units& units, std::span<const UnitId> all,
                   std::span<const UnitId> complete, const Coverage& watched) {
  const std::span<const UnitId> frames = longest_backlog(units, complete);
  Spell spell{
      frames,
      {std::ranges::lower_bound(all, frames.front()), std::ranges::upper_bound(all, frames.back())},
      frames.size() < complete.size()};
  Utilisation occupied(watched, {kMinTimestamp, kMaxTimestamp});
  double sum = 0;
  for (const UnitId id : frames) {
    const Interval flight{units[id].ts, units[id].end()};
    sum += real(watched.within(flight));
    occupied.add(flight);
  }
  spell.bounds = {units[frames.front()].ts, occupied.last_gap().from};
  if (const Duration span = watched.within(spell.bounds); span != 0) {
    spell.frames_in_flight = sum / real(span);
    spell.occupied = real(watched.total() - occupied.idle()) / real(span);
  }
  return spell;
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

/// Under overload, frames end more slowly than they begin.
double rate_of_completion(const Index& index, std::span<const UnitId> frames) {
  const Timestamp first_end = index.units[frames.front()].end();
  const double begins = rate_of_begins(index, frames);
  const double ends = rate_of(index, frames, [&](const Unit& unit) {
    return Beat{std::max(first_end, unit.end()),
                unit.end_track ? index.trace.tracks[unit.end_track].utid : ThreadId()};
  });
  return ends == 0 ? begins : std::min(begins, ends);
}

/// The share of the spell's watched time that is in the rows of `key` which `count`.
template <typename Row>
double share_of(const Spell& spell, const Coverage& watched, const Timeline<Row>& timeline,
                size_t key, auto counts) {
  Utilisation use(watched, spell.bounds);
  timeline.for_each_between(key, spell.bounds.from, spell.bounds.to,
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

/// Who served a stream at a stage or engine, and how far into its frames.
struct Visits {
  double offsets = 0;
  size_t count = 0;
  std::set<ThreadId> threads;
  double in_turns = 0;

  void add(Duration offset) {
    offsets += real(offset);
    ++count;
  }
  double position() const { return offsets / real(count); }
};

class Survey {
 public:
  Survey(const Index& index, const Spell& spell, const Watched& watched)
      : index_(index), spell_(spell), watched_(watched) {}

  /// A thread that serves several stages is free for none while it is in any.
  Resource of_stage(const Stage& stage, const Visits& visits) {
    const std::string_view role = role_name(name_of(index_.trace, stage.threads.front()));
    Resource resource{.type = Resource::Type::kStage,
                      .name = std::string(stage.name ? index_.trace.strings[stage.name] : role),
                      .host = role,
                      .members = visits.threads.size(),
                      .position = visits.position()};
    for (const ThreadId thread : visits.threads) {
      const ThreadUse& use = of_thread(thread);
      resource.used += use.in_turns / real(resource.members);
      resource.running += use.running / real(resource.members);
      resource.asleep += use.asleep / real(resource.members);
    }
    resource.is_minor = visits.in_turns < resource.used * real(resource.members) *
                                              real(watched_.pipeline.within(spell_.bounds)) / 4;
    return resource;
  }

  Resource of_engine(TrackId engine, const Visits& visits, const Utilisation& use) {
    const Track track = index_.trace.tracks[engine];
    if (const auto servants = index_.servants_of_device.find(track.device);
        servants != index_.servants_of_device.end()) {
      for (const ThreadId thread : servants->second) of_thread(thread);
    }
    return {.type = Resource::Type::kEngine,
            .name = std::string(index_.trace.strings[track.name]),
            .host = index_.trace.strings[track.device],
            .members = 1,
            .used = use.share().value_or(0),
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

/// A stage that waits for a later one is as full as that, so of the fullest, the last is to blame.
void put_bottleneck_first(std::vector<Resource>& resources) {
  std::ranges::stable_sort(resources, std::greater(), &Resource::used);
  if (resources.empty() || resources.front().used < kSaturated) return;
  const double full = std::max(kSaturated, 0.93 * resources.front().used);
  const auto bottleneck = std::ranges::max_element(resources, {}, [&](const Resource& resource) {
    return std::tuple(resource.used >= full, !resource.is_minor, resource.position);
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

Limit find_limit(std::span<const Resource> resources, const Spell& spell) {
  if (!resources.empty() && resources.front().used >= kSaturated) return Limit::kResource;
  const bool is_one_at_a_time =
      spell.occupied >= 0.95 && spell.frames_in_flight <= 1.01 * spell.occupied;
  return is_one_at_a_time ? Limit::kOneAtATime : Limit::kSource;
}

std::vector<Resource> find_resources(const Index& index, const Spell& spell,
                                     const Watched& watched) {
  const Units& units = index.units;
  std::map<size_t, Visits> stages;
  std::map<TrackId, Visits> engines;
  for (const UnitId id : spell.all) {
    for (const Work& work : index.work_of(id)) {
      if (work.turn) {
        Visits& visits = stages[index.stage_number(work.turn)];
        visits.add(units.turns[work.turn].ts - units[id].ts);
        visits.in_turns += real(units.turns[work.turn].dur);
        visits.threads.insert(units.turns[work.turn].thread);
      }
      for (const Id<TaskRun> run : index.task_runs.all(work.task.index())) {
        engines[index.trace.task_runs[run].track_id].add(index.trace.task_runs[run].ts -
                                                         units[id].ts);
      }
    }
  }

  Survey survey(index, spell, watched);
  std::vector<Resource> resources;
  resources.reserve(stages.size() + engines.size() + 1);
  for (const auto& [stage, visits] : stages)
    resources.push_back(survey.of_stage(index.stages[stage], visits));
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

/// There is none if its rate is unknown.
std::optional<Throughput> survey_stream(const Index& index, std::span<const UnitId> all,
                                        const Watched& watched) {
  const Units& units = index.units;
  const auto is_complete = [&](UnitId id) { return units[id].is_complete(); };
  std::vector<UnitId> some;
  const bool is_all_complete = std::ranges::all_of(all, is_complete);
  if (!is_all_complete) std::ranges::copy_if(all, std::back_inserter(some), is_complete);
  const Spell spell = choose_spell(units, all, is_all_complete ? all : some, watched.pipeline);

  std::vector<Resource> resources = find_resources(index, spell, watched);
  const Limit limit = find_limit(resources, spell);
  const double rate = limit == Limit::kSource
                          ? rate_of_begins(index, spell.is_backlog ? spell.all : all)
                          : rate_of_completion(index, spell.complete);
  if (rate == 0) return std::nullopt;
  const Unit first = units[spell.all.front()];
  return Throughput{first.stream, spell.is_backlog ? first.number : MaybeInt(),
                    rate,         spell.frames_in_flight,
                    limit,        std::move(resources)};
}

}  // namespace

std::string_view name_of(Resource::Type type) {
  return type == Resource::Type::kStage    ? "stage"
         : type == Resource::Type::kEngine ? "engine"
                                           : "cpus";
}

std::string_view name_of(Limit limit) {
  return limit == Limit::kResource     ? "bottleneck"
         : limit == Limit::kOneAtATime ? "one_at_a_time"
                                       : "source";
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
