#include <map>

#include "analysis/explain/activity.h"
#include "analysis/explain/throughput/throughput.h"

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

struct StreamTime {
  Timestamp ts = 0;
  Timestamp last_ts = 0;
  size_t frames = 0;
  double sum = 0;
  Coverage in_flight;

  double span() const { return real(in_flight.until - ts); }
};

/// A resource, as one stream uses it.
struct Use {
  double offsets = 0;
  size_t visits = 0;
  std::map<uint32_t, Coverage> members;

  void add(uint32_t member, const Unit& unit, Timestamp ts, Duration dur) {
    offsets += real(ts - unit.ts);
    ++visits;
    members[member].add(ts, ts + dur);
  }
};

Resource stage_resource(const Index& index, const Stage& stage, const Use& use, double span) {
  const std::string_view role = role_name(name_of(index.trace, stage.threads.front()));
  Resource resource{Resource::Type::kStage,
                    std::string(stage.name ? index.trace.strings[stage.name] : role), role,
                    use.members.size()};
  // A thread that serves several stages is free for none while it is in any.
  for (const auto& [thread, own] : use.members) {
    Coverage all;
    if (use.members.size() <= Index::kLargestPool && index.stages.size() <= Index::kLargestPool) {
      for (const TurnId id : index.turns.all(thread))
        all.add(index.units.turns[id].ts, index.turns.end_of(id));
    }
    resource.used += std::min(1.0, std::max(own.total, all.total) / span);
  }
  resource.used /= real(resource.members);
  return resource;
}

/// Everyone's runs count, since they all keep the engine from this stream.
Resource engine_resource(const Index& index, TrackId engine, const StreamTime& time) {
  Coverage busy;
  for (const Id<TaskRun> id : index.engine_runs.before(engine.index(), time.in_flight.until)) {
    const Timestamp end = std::min(index.engine_runs.end_of(id), time.in_flight.until);
    if (end > time.ts) busy.add(std::max(time.ts, index.trace.task_runs[id].ts), end);
  }
  const Track track = index.trace.tracks[engine];
  return {Resource::Type::kEngine, std::string(index.trace.strings[track.name]),
          index.trace.strings[track.device], 1, busy.total / time.span()};
}

Resource cpu_resource(const Index& index, const StreamTime& time) {
  double busy = 0;
  for (size_t cpu = 0; cpu < index.cpu_count; ++cpu) {
    const auto rows = index.sched.before(cpu, time.in_flight.until);
    for (const Id<Sched> id : std::views::reverse(rows)) {
      const Sched row = index.trace.sched[id];
      if (row.ts + row.dur <= time.ts) break;
      if (row.utid)
        busy += real(std::min(row.ts + row.dur, time.in_flight.until) - std::max(row.ts, time.ts));
    }
  }
  return {Resource::Type::kCpus, "CPUs", "", index.cpu_count,
          busy / real(index.cpu_count) / time.span()};
}

/// A stage that waits for a later one is as full as that, so of the fullest, the last is to blame.
/// With no CPU to spare, any of them may be full for want of one.
void put_bottleneck_first(std::vector<Resource>& resources) {
  std::ranges::stable_sort(resources, std::greater(), &Resource::used);
  const double fullest = resources.front().used;
  if (fullest < kSaturated) return;
  const auto rank = [&](const Resource& resource) {
    return std::tuple(resource.used >= std::max(kSaturated, 0.93 * fullest),
                      resource.type == Resource::Type::kCpus, resource.position);
  };
  const auto bottleneck = std::ranges::max_element(resources, {}, rank);
  std::rotate(resources.begin(), bottleneck, bottleneck + 1);
}

Limit find_limit(const Throughput& throughput, const StreamTime& time) {
  if (!throughput.resources.empty() && throughput.resources.front().used >= kSaturated)
    return Limit::kResource;
  const bool is_never_empty = time.in_flight.total >= 0.95 * time.span();
  return is_never_empty && time.sum <= 1.01 * time.in_flight.total ? Limit::kOneAtATime
                                                                   : Limit::kSource;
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
  std::map<StringId, StreamTime> times;
  for (const Unit& unit : units.all) {
    if (!unit.is_complete()) continue;
    StreamTime& time = times[unit.stream];
    if (time.frames++ == 0) time.ts = unit.ts;
    time.last_ts = unit.ts;
    time.sum += real(unit.dur);
    time.in_flight.add(unit.ts, unit.end());
  }

  std::map<StringId, std::map<size_t, Use>> stages;
  std::map<StringId, std::map<TrackId, Use>> engines;
  for (const TurnId id : units.turns.ids()) {
    const Turn turn = units.turns[id];
    const Unit& unit = units[turn.unit];
    stages[unit.stream][index.stage_number(id)].add(turn.thread.index(), unit, turn.ts, turn.dur);
  }
  for (const TaskRun run : index.trace.task_runs.rows()) {
    for (const UnitId unit : units.of_task[run.task_id.index()] | std::views::take(1)) {
      engines[units[unit].stream][run.track_id].add(0, units[unit], run.ts, run.dur);
    }
  }

  std::vector<Throughput> all;
  for (const auto& [stream, time] : times) {
    if (time.frames < 3 || time.last_ts == time.ts) continue;
    // Under overload, frames end more slowly than they begin.
    const double rate = std::min(real(time.frames - 1) / real(time.last_ts - time.ts),
                                 real(time.frames + 1) / time.span());
    Throughput throughput{stream, rate * kSecond, time.sum / time.span()};
    const auto add = [&](Resource resource, const Use& use) {
      resource.position = use.offsets / real(use.visits);
      throughput.resources.push_back(std::move(resource));
    };
    for (const auto& [stage, use] : stages[stream])
      add(stage_resource(index, index.stages[stage], use, time.span()), use);
    for (const auto& [engine, use] : engines[stream])
      add(engine_resource(index, engine, time), use);
    if (index.sees_all_threads && index.cpu_count != 0)
      throughput.resources.push_back(cpu_resource(index, time));
    if (!throughput.resources.empty()) put_bottleneck_first(throughput.resources);
    throughput.limit = find_limit(throughput, time);
    all.push_back(std::move(throughput));
  }
  return all;
}

}  // namespace weft::explain
