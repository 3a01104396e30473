#include "analysis/explain/pace.h"

#include <cstdlib>
#include <numeric>

#include "analysis/explain/index.h"
#include "analysis/explain/stops.h"
#include "analysis/explain/thresholds.h"
#include "analysis/percentile.h"

namespace weft::explain {
namespace {

/// The end of a source's wait for its next period.
struct Tick {
  Timestamp ts;
  /// Whom the timer or the device woke: the source, or a thread that passed it on.
  ThreadId first_woken;
  Timestamp asleep_since;  // the source
};

struct Start {
  enum class Way : uint8_t {
    kUnknown,
    kAfterTick,
    kAtOnce,  // the source had no time to wait
    kSettled  // the program gave its time, or events before it were lost
  };

  Timestamp ts;
  Way way{};
  Tick tick;
  Duration period = 0;
};

/// Reads from the scheduler's events how each frame of a stream came to begin.
class StartReader {
 public:
  StartReader(const Index& index, std::span<const UnitId> members) : index_(index) {
    for (const UnitId id : members) {
      for (const Work& work : index.work_of(id)) {
        if (work.turn) workers_.insert(index.units.turns[work.turn].thread);
      }
    }
  }

  Start read(const Unit& unit) {
    using enum Start::Way;
    const ThreadId thread = unit.begin_thread;
    if (!thread || !unit.previous || unit.last_task) return {unit.ts, kSettled};
    const Unit previous = index_.units[unit.previous];
    const Timestamp free = free_since(thread, previous, unit.ts);
    const Id<ThreadState> state = index_.states.at(thread.index(), unit.ts + 1).id;
    const bool was_given =
        free > unit.ts ||
        (state && index_.state_of(index_.trace.thread_states[state]) != RunState::kRunning);
    if (was_given || index_.has_lost({thread}, previous.ts, unit.ts) ||
        index_.kernel_losses.overlaps(0, previous.ts, unit.ts)) {
      return {unit.ts, kSettled};
    }
    if (!state || !index_.sees_all_threads) return {unit.ts, kUnknown};
    const std::optional<Tick> tick = last_tick(thread, free, unit.ts, 0);
    return {unit.ts, tick ? kAfterTick : kAtOnce, tick.value_or(Tick())};
  }

 private:
  /// Since when the thread has been done with the stream's earlier frames.
  Timestamp free_since(ThreadId thread, const Unit& previous, Timestamp ts) const {
    Timestamp free = previous.ts;
    if (previous.end_track == index_.track_of(thread) && previous.end() <= ts)
      free = previous.end();
    const std::span<const TurnId> turns = index_.turns.before(thread.index(), ts);
    const bool was_own =
        !turns.empty() &&
        index_.units[index_.units.turns[turns.back()].unit].stream == previous.stream;
    return was_own ? std::max(free, index_.turns.end_of(turns.back())) : free;
  }

  /// Whether a sleep was a wait for the pipeline itself, or part of some frame's work.
  bool is_wait_for_work(const ThreadState& sleep, ThreadId waker) const {
    const Timestamp end = sleep.ts + sleep.dur;
    const std::span<const TaskWait> waits = index_.task_waits[sleep.utid.index()];
    const auto wait = std::ranges::lower_bound(waits, end, {}, &TaskWait::end);
    const bool plays_device =
        index_.is_in_pipeline(waker) && index_.turns.all(waker.index()).empty();
    return workers_.contains(waker) || plays_device || (wait != waits.end() && wait->ts < end) ||
           index_.turns.at(sleep.utid.index(), end).id;
  }

  /// The last one between the two moments.
  std::optional<Tick> last_tick(ThreadId thread, Timestamp from, Timestamp to, int relays) {
    for (const Id<ThreadState> id : std::views::reverse(index_.states.before(thread.index(), to))) {
      const ThreadState row = index_.trace.thread_states[id];
      const Timestamp end = row.ts + row.dur;
      if (end <= from) break;
      if (index_.state_of(row) != RunState::kAsleep) continue;
      // A stop is no wait for a tick, and hides when one came.
      if (is_stopped(index_.trace, row)) break;
      const ThreadId waker = index_.states.after(row).value_or(ThreadState()).waker_utid;
      if (relays == 0 && is_wait_for_work(row, waker)) continue;
      const bool is_usual = relays == 0 && std::exchange(last_waker_, waker) == waker;
      const Tick own{std::min(end, to), thread, row.ts};
      if (!waker || waker == thread || relays == kMostRelays ||
          index_.states.all(waker.index()).empty()) {
        return own;
      }
      if (const std::optional<Tick> tick = last_tick(waker, from, own.ts, relays + 1))
        return Tick{tick->ts, tick->first_woken, row.ts};
      // The waker has been busy all along. If it always ends this wait, it keeps the time itself.
      // Otherwise it held the source up, and the tick came before.
      if (is_usual) return own;
      if (relays != 0) break;
    }
    return std::nullopt;
  }

  const Index& index_;
  std::set<ThreadId> workers_;
  ThreadId last_waker_;
};

struct Rhythm {
  Duration period = 0;
  /// How far the time between two begins usually is from the period.
  Duration jitter = 0;
  /// How long it usually takes from a tick to the begin.
  Duration run_up = 0;
};

Duration median(std::vector<Duration> values) { return percentile(std::span(values), 50); }

bool is_regular(Duration gap, Duration period) {
  return std::abs(gap - period) <= period / kPartOfRegularGap;
}

/// Sets the period of each start, from the gaps between ticks or else between begins. There is no
/// rhythm unless regular gaps are most of the gaps, and take most of the time.
std::optional<Rhythm> find_rhythm(std::span<Start> starts, bool by_ticks) {
  std::vector<size_t> positions;
  std::vector<Duration> gaps;
  for (size_t i = 1; i < starts.size(); ++i) {
    const Start& before = starts[i - 1];
    if (by_ticks && (before.way != Start::Way::kAfterTick || starts[i].way != before.way)) continue;
    positions.push_back(i);
    gaps.push_back(by_ticks ? starts[i].tick.ts - before.tick.ts : starts[i].ts - before.ts);
  }
  if (gaps.size() < std::max(kLeastGaps, starts.size() / 4)) return std::nullopt;

  std::vector<Duration> regular;
  std::vector<Duration> irregular;
  std::vector<Duration> jitters;
  std::vector<Duration> run_ups;
  const size_t blocks = std::max<size_t>(1, gaps.size() / kGapsOfAPeriod);
  for (size_t block = 0, filled = 0; block < blocks; ++block) {
    const size_t first = block * gaps.size() / blocks;
    const size_t next = (block + 1) * gaps.size() / blocks;
    const std::span own = std::span(gaps).subspan(first, next - first);
    const Duration rough = median({own.begin(), own.end()});
    const ptrdiff_t known = std::ssize(regular);
    for (const Duration gap : own) (is_regular(gap, rough) ? regular : irregular).push_back(gap);
    const Duration period = median({regular.begin() + known, regular.end()});
    for (; filled < (next == gaps.size() ? starts.size() : positions[next]); ++filled)
      starts[filled].period = period;
    for (const size_t i : std::span(positions).subspan(first, next - first)) {
      if (by_ticks) run_ups.push_back(starts[i].ts - starts[i].tick.ts);
      const Duration gap = starts[i].ts - starts[i - 1].ts;
      if (by_ticks || gap > period / 2) jitters.push_back(std::abs(gap - period));
    }
  }

  std::ranges::sort(irregular);
  irregular.resize(irregular.size() - std::min(irregular.size(), kMostPauses));
  const Duration period = median(regular);
  if (period <= kPromptStart || 5 * regular.size() < 3 * gaps.size() ||
      std::reduce(irregular.begin(), irregular.end()) >
          std::reduce(regular.begin(), regular.end())) {
    return std::nullopt;
  }
  return Rhythm{period, median(jitters), by_ticks ? median(run_ups) : 0};
}

/// The jitter of a clock's frames is the same over many periods as over one. That of a loop which
/// runs free adds up.
bool keeps_its_phase(std::span<const Start> starts, const Rhythm& rhythm) {
  const auto jitter_over = [&](size_t periods) {
    std::vector<Duration> errors;
    for (size_t i = 2 * periods; i < starts.size(); ++i) {
      const Timestamp middle = starts[i - periods].ts;
      errors.push_back(std::abs((starts[i].ts - middle) - (middle - starts[i - 2 * periods].ts)));
    }
    return percentile(std::span(errors), 25);
  };
  return jitter_over(std::min(kGapsOfAPeriod, starts.size()) / 4) / 2 <=
         jitter_over(1) + rhythm.period / 1000;
}

/// Whether most frames begin just as some work of an earlier one ends, which makes room for them.
bool follows_own_work(const Index& index, std::span<const UnitId> members) {
  const size_t stride = 1 + members.size() / kGapsOfAPeriod;
  ptrdiff_t votes = 0;
  for (size_t i = 1; i < members.size(); i += stride) {
    const Timestamp begin = index.units[members[i]].ts;
    const auto has_just_ended = [&](UnitId id) {
      const WorkList ended = index.work_of(id).ended_by(begin);
      const Unit unit = index.units[id];
      const auto is_prompt = [&](Timestamp end) {
        return end <= begin && begin - end <= kPromptStart;
      };
      return is_prompt(unit.end()) || (ended.size() != 0 && is_prompt(std::prev(ended.end())->end));
    };
    const std::span earlier = members.first(i).last(std::min(i, Index::kLargestPool));
    votes += std::ranges::any_of(earlier, has_just_ended) ? 1 : -1;
  }
  return votes > 0;
}

Duration least_late_start(const Rhythm& rhythm, Duration period) {
  return std::max({kLeastLateStart, period / kPartOfLateStart,
                   kJittersOfLateStart * std::min(rhythm.jitter, period)});
}

/// When each frame was due by the schedule that the source is next seen to keep.
std::vector<Timestamp> count_back(std::span<const Start> starts, const Rhythm& rhythm) {
  std::vector<Timestamp> times(starts.size());
  for (size_t i = starts.size(); i-- > 0;) {
    const Start& start = starts[i];
    times[i] = start.way == Start::Way::kAfterTick
                   ? std::min(start.ts, start.tick.ts + rhythm.run_up)
                   : start.ts;
    if (i + 1 == starts.size() || start.way == Start::Way::kSettled) continue;
    const Duration error = std::abs(starts[i + 1].ts - start.ts - start.period);
    const bool is_in_step =
        start.way != Start::Way::kAtOnce && error <= 2 * rhythm.jitter + start.period / 200;
    if (!is_in_step) times[i] = std::min(times[i], times[i + 1] - start.period);
  }
  return times;
}

/// `expected` follows from the frame before, and `kept` from those after.
Timestamp due_time(const Start& start, const Start& before, Timestamp expected, Timestamp kept,
                   const Rhythm& rhythm) {
  const Duration tolerance = least_late_start(rhythm, start.period);
  Timestamp due = start.ts;
  switch (start.way) {
    case Start::Way::kSettled: return due;
    case Start::Way::kUnknown: break;
    // Only a source that catches up carries a delay from frame to frame.
    case Start::Way::kAtOnce: return std::max(expected, std::min(kept, before.ts + start.period));
    case Start::Way::kAfterTick:
      due = start.tick.ts + rhythm.run_up;
      const bool is_usual = start.tick.first_woken == before.tick.first_woken;
      if (!is_usual || due < expected - start.period / kPartOfRegularGap)
        due = std::max(due, expected);
      // It simply slept until then.
      if (is_usual && start.tick.asleep_since < expected - rhythm.run_up - tolerance) return due;
  }
  const bool has_caught_up = std::abs(kept - expected) <= tolerance;
  return has_caught_up && due - expected > tolerance ? std::max(kept, expected) : due;
}

void set_late_starts(Index& index, std::span<const UnitId> members, std::span<const Start> starts,
                     const Rhythm& rhythm) {
  const std::vector<Timestamp> kept = count_back(starts, rhythm);
  Timestamp due = starts.front().ts;
  for (size_t i = 1; i < starts.size(); ++i) {
    const Start& start = starts[i];
    due = std::min(start.ts, due_time(start, starts[i - 1], due + start.period, kept[i], rhythm));
    // The work that kept a slice's thread from waiting may be in no slice of that name, and then
    // there is no frame ahead that could say why.
    if (!index.units[members[i]].frame && start.way != Start::Way::kAfterTick) continue;
    if (start.ts - due <= least_late_start(rhythm, start.period) ||
        due < std::max(index.trace.start, index.units[members[i - 1]].ts)) {
      continue;
    }
    index.units.all.links.at<&UnitLinks::late_start>(Id<UnitLinks>(members[i].index())) =
        start.ts - due;
  }
}

void pace_stream(Index& index, std::span<const UnitId> members) {
  const Unit first = index.units[members.front()];
  const Duration span = index.units[members.back()].ts - first.ts;
  if (members.size() <= kLeastGaps || span / std::ssize(members) <= kPromptStart) return;

  StartReader reader(index, members);
  std::vector<Start> starts;
  starts.reserve(members.size());
  for (const UnitId id : members) starts.push_back(reader.read(index.units[id]));

  std::optional<Rhythm> rhythm = find_rhythm(starts, true);
  if (!rhythm) {
    rhythm = find_rhythm(starts, false);
    if (!rhythm || !keeps_its_phase(starts, *rhythm) || follows_own_work(index, members)) return;
    for (Start& start : starts) {
      if (start.way != Start::Way::kSettled) start.way = Start::Way::kUnknown;
    }
  }
  index.units.periods[first.stream] = rhythm->period;
  // A slice stands for its whole period only if it is seen to be the first thing in it.
  const bool is_first_in_period = rhythm->run_up != 0 && rhythm->run_up <= kLeastLateStart;
  if (first.frame || is_first_in_period) set_late_starts(index, members, starts, *rhythm);
}

}  // namespace

void find_due_times(Index& index) {
  for (const std::vector<UnitId>& members : index.units.streams) pace_stream(index, members);
}

}  // namespace weft::explain
