#include <map>
#include <set>

#include "analysis/explain/activity.h"
#include "analysis/explain/throughput/throughput.h"
#include "analysis/percentile.h"

namespace weft::explain {
namespace {

constexpr double kSaturated = 0.85;

double real(auto number) { return static_cast<double>(number); }

/// The length of a union of intervals that come in order of their starts.
struct Coverage {
  Timestamp until = kDawn;
  double total = 0;

  void add(Timestamp ts, Timestamp end) {
    if (end > until) total += real(end - std::max(ts, until));
    until = std::max(until, end);
  }
};

/// The frames that the figures are of.
struct Spell {
  UnitId first;
  UnitId last;
  bool is_backlog = false;
  Timestamp ts;
  double sum = 0;
  Coverage in_flight;
  double offered_hz = 0;
  double completed_hz = 0;

  Timestamp end() const { return in_flight.until; }
  double span() const { return real(end() - ts); }
};

/// A backlog that lasts for a good part of the run would be lost in the mean of the whole.
std::span<const UnitId> longest_backlog(const Units& units, std::span<const UnitId> frames) {
  std::vector<Duration> durations;
  durations.reserve(frames.size());
  for (const UnitId id : frames) durations.push_back(units[id].dur);
  const Duration quick = percentile(std::span(durations), 10);
  std::span<const UnitId> longest;
  for (size_t first = 0, next = 1; next < frames.size(); ++next) {
    const Unit& unit = units[frames[next]];
    if (unit.dur / 2 <= quick || unit.ts >= units[frames[next - 1]].end()) first = next;
    if (next - first >= longest.size()) longest = frames.subspan(first, next - first + 1);
  }
  const bool is_a_good_part = longest.size() >= std::max<size_t>(10, frames.size() / 5) &&
                              longest.size() < frames.size() - frames.size() / 4;
  return is_a_good_part ? longest : frames;
}

/// `complete` are in order of time.
Spell choose_spell(const Units& units, std::span<const UnitId> complete) {
  const std::span<const UnitId> frames = longest_backlog(units, complete);
  Spell spell{frames.front(), frames.back(), frames.size() < complete.size(),
              units[frames.front()].ts};
  for (const UnitId id : frames) {
    spell.sum += real(units[id].dur);
    spell.in_flight.add(units[id].ts, units[id].end());
  }
  size_t periods = 0;
  for (UnitId id = spell.last; id != spell.first; id = units[id].previous) ++periods;
  const double seconds = real(units[spell.last].ts - spell.ts) / kSecond;
  if (seconds <= 0) return spell;
  spell.offered_hz = real(periods) / seconds;
  // Under overload, frames end more slowly than they begin.
  const double between_ends = real(spell.end() - units[spell.first].end()) / kSecond;
  spell.completed_hz = real(frames.size() - 1) / std::max(seconds, between_ends);
  return spell;
}

/// Calls `visit(row, ts, end)` for the part of each row of `key` that lies in the spell.
template <typename Row>
void for_each_in(const Spell& spell, const Timeline<Row>& timeline, const Table<Row>& table,
                 size_t key, auto visit) {
  for (const Id<Row> id : timeline.before(key, spell.end())) {
    const Timestamp end = std::min(timeline.end_of(id), spell.end());
    if (end > spell.ts) visit(table[id], std::max(spell.ts, table[id].ts), end);
  }
}

/// Shares of the spell.
struct ThreadUse {
  double in_turns = 0;
  double running = 0;
  double runnable = 0;
  double asleep = 0;  // in its turns, and for no task
};

ThreadUse use_of(const Index& index, ThreadId thread, const Spell& spell) {
  Coverage turns;
  for_each_in(spell, index.turns, index.units.turns, thread.index(),
              [&](const Turn&, Timestamp ts, Timestamp end) { turns.add(ts, end); });
  ThreadUse use{turns.total / spell.span()};
  for_each_in(spell, index.states, index.trace.thread_states, thread.index(),
              [&](const ThreadState& row, Timestamp ts, Timestamp end) {
                const State state = index.state_of(row);
                const double share = real(end - ts) / spell.span();
                if (state == State::kRunning) use.running += share;
                if (state == State::kRunnable) use.runnable += share;
                if (state == State::kAsleep && index.turns.at(thread.index(), end).id &&
                    index.task_waits[thread.index()].empty())
                  use.asleep += share;
              });
  return use;
}

/// Who served a stream at a stage or engine, and how far into its frames.
struct Visits {
  double offsets = 0;
  size_t count = 0;
  std::set<ThreadId> threads;
  double in_turns = 0;

  void add(const Unit& unit, Timestamp ts) {
    offsets += real(ts - unit.ts);
    ++count;
  }
  double position() const { return offsets / real(count); }
};

class Survey {
 public:
  Survey(const Index& index, const Spell& spell) : index_(index), spell_(spell) {}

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
    resource.is_minor =
        visits.in_turns < resource.used * real(resource.members) * spell_.span() / 4;
    return resource;
  }

  /// Everyone's runs count, since they all keep the engine from this stream.
  Resource of_engine(TrackId engine, const Visits& visits) {
    Coverage busy;
    for_each_in(spell_, index_.engine_runs, index_.trace.task_runs, engine.index(),
                [&](const TaskRun&, Timestamp ts, Timestamp end) { busy.add(ts, end); });
    const Track track = index_.trace.tracks[engine];
    if (const auto servants = index_.servants_of_device.find(track.device);
        servants != index_.servants_of_device.end()) {
      for (const ThreadId thread : servants->second) of_thread(thread);
    }
    return {.type = Resource::Type::kEngine,
            .name = std::string(index_.trace.strings[track.name]),
            .host = index_.trace.strings[track.device],
            .members = 1,
            .used = busy.total / spell_.span(),
            .position = visits.position()};
  }

  Resource of_cpus() const {
    double busy = 0;
    for (size_t cpu = 0; cpu < index_.cpu_count; ++cpu) {
      for_each_in(spell_, index_.sched, index_.trace.sched, cpu,
                  [&](const Sched& row, Timestamp ts, Timestamp end) {
                    if (row.utid) busy += real(end - ts);
                  });
    }
    return {.type = Resource::Type::kCpus,
            .name = "CPUs",
            .members = index_.cpu_count,
            .used = busy / real(index_.cpu_count) / spell_.span()};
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
    if (is_new) entry->second = use_of(index_, thread, spell_);
    return entry->second;
  }

  const Index& index_;
  const Spell& spell_;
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
  const bool is_limit = cpus.used >= kSaturated && survey.threads_waiting() >= 0.25 &&
                        spell.in_flight.total >= kSaturated * spell.span() &&
                        std::ranges::none_of(resources, [](const Resource& resource) {
                          return resource.running >= kSaturated;
                        });
  if (is_limit) resources.insert(resources.begin(), cpus);
  if (!is_limit && !resources.empty()) resources.push_back(cpus);
}

Limit find_limit(std::span<const Resource> resources, const Spell& spell) {
  if (!resources.empty() && resources.front().used >= kSaturated) return Limit::kResource;
  const bool is_never_empty = spell.in_flight.total >= 0.95 * spell.span();
  return is_never_empty && spell.sum <= 1.01 * spell.in_flight.total ? Limit::kOneAtATime
                                                                     : Limit::kSource;
}

Throughput survey_stream(const Index& index, const Spell& spell) {
  const Units& units = index.units;
  std::map<size_t, Visits> stages;
  std::map<TrackId, Visits> engines;
  for (UnitId id = spell.last; id && id >= spell.first; id = units[id].previous) {
    for (const Work& work : index.work[id.index()]) {
      if (work.turn) {
        Visits& visits = stages[index.stage_number(work.turn)];
        visits.add(units[id], units.turns[work.turn].ts);
        visits.in_turns += real(units.turns[work.turn].dur);
        visits.threads.insert(units.turns[work.turn].thread);
      }
      for (const Id<TaskRun> run : index.task_runs.all(work.task.index())) {
        engines[index.trace.task_runs[run].track_id].add(units[id], index.trace.task_runs[run].ts);
      }
    }
  }

  Survey survey(index, spell);
  std::vector<Resource> resources;
  resources.reserve(stages.size() + engines.size() + 1);
  for (const auto& [stage, visits] : stages)
    resources.push_back(survey.of_stage(index.stages[stage], visits));
  for (const auto& [engine, visits] : engines)
    resources.push_back(survey.of_engine(engine, visits));
  put_bottleneck_first(resources);
  if (index.sees_all_threads && index.cpu_count != 0) add_cpus(survey, spell, resources);
  const Limit limit = find_limit(resources, spell);
  return {units[spell.first].stream,
          spell.is_backlog ? units[spell.first].number : MaybeInt(),
          limit == Limit::kSource ? spell.offered_hz : spell.completed_hz,
          spell.sum / spell.span(),
          limit,
          std::move(resources)};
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
  std::map<StringId, std::vector<UnitId>> by_stream;
  for (size_t i = 0; i < index.units.all.size(); ++i) {
    if (index.units.all[i].is_complete()) by_stream[index.units.all[i].stream].emplace_back(i);
  }
  std::vector<std::vector<UnitId>> streams;
  for (auto& [name, frames] : by_stream) {
    if (frames.size() >= 3) streams.push_back(std::move(frames));
  }
  std::ranges::stable_sort(streams, std::greater(), std::ranges::size);

  std::vector<Throughput> all;
  for (const std::vector<UnitId>& frames : streams | std::views::take(kMostStreams)) {
    const Spell spell = choose_spell(index.units, frames);
    if (spell.offered_hz > 0) all.push_back(survey_stream(index, spell));
  }
  std::ranges::sort(all, {}, &Throughput::stream);
  return all;
}

}  // namespace weft::explain
