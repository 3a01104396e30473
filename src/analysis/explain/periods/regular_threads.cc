#include "analysis/explain/periods/regular_threads.h"

#include <utility>

#include "analysis/explain/machine/counters.h"
#include "analysis/explain/periods/late_wakes.h"
#include "analysis/explain/python/waits.h"
#include "analysis/explain/stops.h"
#include "analysis/percentile.h"

namespace weft::explain {
namespace {

using rhythm::Rhythm;
using rhythm::Sleep;
using rhythm::Sleeper;

/// A block with no rhythm may hold two, so it is halved, but not below this size.
constexpr size_t kSmallestBlock = 32;
/// A loop that has half of a thread's sleeps shows at one of so many places.
constexpr size_t kPlacesTried = 16;
/// The loop's own sleep is over within so many periods.
constexpr Duration kPeriodsOfASleep = 2;

/// By thread.
std::vector<Sleeper> read_sleeps(const Index& index, const std::vector<bool>& wanted) {
  const Trace& trace = index.trace;
  std::vector<Sleeper> sleepers;
  sleepers.reserve(trace.threads.size());
  for (const ThreadId id : trace.threads.ids())
    sleepers.emplace_back(id.index() + 1, wanted[id.index()]);
  std::vector<Timestamp> known_until(trace.threads.size(), kMinTimestamp);
  for (const ThreadState row : trace.thread_states.rows()) {
    if (!row.utid) continue;
    Sleeper& sleeper = sleepers[row.utid.index()];
    if (std::exchange(known_until[row.utid.index()], row.ts + row.dur) != row.ts)
      sleeper.lose_sight();
    switch (index.state_of(row)) {
      case RunState::kRunning: sleeper.run(row.ts); break;
      case RunState::kRunnable:
        sleeper.preempt(row.ts);
        sleeper.wake(row.ts, row.waker_utid && row.waker_utid != row.utid
                                 ? &sleepers[row.waker_utid.index()]
                                 : nullptr);
        break;
      case RunState::kAsleep:
        sleeper.block(row.ts, is_stopped(trace, row) || is_lock_wait(index, row));
        break;
      case RunState::kInIo: sleeper.block(row.ts, true); break;
    }
  }
  // One that has been woken, and is still kept from its CPU, has begun a frame too.
  for (size_t thread = 0; thread < sleepers.size(); ++thread) {
    if (sleepers[thread].is_woken()) sleepers[thread].run(known_until[thread]);
  }
  return sleepers;
}

/// Gives each sleep the place at which the program called the kernel, where a stack shows that.
void add_sites(const Index& index, std::span<Sleeper> sleepers) {
  for (const StackSample sample : index.trace.stack_samples.rows()) {
    if (sample.kind != SampleKind::kBlocked || !sample.utid || sample.incomplete) continue;
    const CallsiteId site = index.stacks.top_of(sample.callsite_id);
    std::vector<Sleep>& sleeps = sleepers[sample.utid.index()].sleeps;
    const Timestamp middle = sample.ts + sample.dur / 2;
    const auto sleep = std::ranges::lower_bound(sleeps, middle, {}, &Sleep::resumed);
    if (site && sleep != sleeps.end() && sleep->ts < sample.ts + sample.dur)
      sleep->site = site.index() + 1;
  }
}

/// Some of a thread's sleeps, which have one rhythm.
struct Block {
  std::span<const Sleep> sleeps;
  Rhythm rhythm;
};

void learn_blocks(std::span<const Sleep> sleeps, std::vector<Block>& blocks) {
  if (sleeps.size() < 2 * rhythm::kSleepsOfABlock) {
    if (const std::optional<Rhythm> rhythm = rhythm::learn(sleeps))
      return blocks.push_back({sleeps, *rhythm});
    if (sleeps.size() < 2 * kSmallestBlock) return;
  }
  learn_blocks(sleeps.first(sleeps.size() / 2), blocks);
  learn_blocks(sleeps.subspan(sleeps.size() / 2), blocks);
}

/// Sleeps with no rhythm cost the most to search, so a busy thread is first tried at a few places.
bool may_be_regular(std::span<const Sleep> sleeps) {
  const size_t step = sleeps.size() / kPlacesTried;
  if (step < rhythm::kSleepsOfABlock) return true;
  return std::ranges::any_of(std::views::iota(size_t{0}, kPlacesTried), [&](size_t place) {
    return rhythm::learn(sleeps.subspan(place * step, rhythm::kSleepsOfABlock)).has_value();
  });
}

/// Whether they have half of the thread's sleeps, or of its time. A start-up may have most of one.
bool is_mostly_regular(std::span<const Block> blocks, std::span<const Sleep> sleeps) {
  size_t count = 0;
  Duration time = 0;
  for (const Block& block : blocks) {
    count += block.sleeps.size();
    time += block.sleeps.back().end - block.sleeps.front().ts;
  }
  return count != 0 &&
         (2 * count >= sleeps.size() || time >= (sleeps.back().end - sleeps.front().ts) / 2);
}

/// A thread that exits has left its loop, so what it did last is no frame.
void add_last_frame(const Index& index, const Sleeper& sleeper, const rhythm::Cutter& cutter,
                    RegularThread& found) {
  if (!cutter.open_frame() || index.trace.threads[found.thread].end_ts) return;
  rhythm::Frame frame = *cutter.open_frame();
  const Timestamp end = index.states.end_of(index.states.all(found.thread.index()).back());
  const Duration longest = kPeriodsOfASleep * cutter.rhythm.period;
  const Sleep* const sleep = sleeper.open_sleep();
  if (sleep != nullptr && sleep->follows_gap) return;
  if (sleep != nullptr && !sleep->is_forced && cutter.has_done_work(sleep->work_before)) {
    frame.end = sleep->ts;
    frame.work += sleep->work_before;
    if (end - sleep->ts <= longest && frame.end > frame.begin) found.frames.push_back(frame);
  } else if (end - frame.due > longest) {
    frame.end = end;
    found.frames.push_back(frame);
    found.is_last_open = true;
  }
}

void cut_frames(const Index& index, const CpuStalls& stalls, const Sleeper& sleeper,
                std::span<const Block> blocks, RegularThread& found) {
  rhythm::Cutter cutter(blocks.front().rhythm, [&](const Sleep& sleep, Timestamp due) {
    return was_held(index, stalls, found.thread, sleep, due);
  });
  // Where a hog has left no rhythm to learn, the one before still holds.
  for (std::span<const Sleep> rest = sleeper.sleeps; !rest.empty(); rest = rest.subspan(1)) {
    if (!blocks.empty() && blocks.front().sleeps.data() == rest.data()) {
      cutter.rhythm = blocks.front().rhythm;
      blocks = blocks.subspan(1);
    }
    if (const auto frame = cutter.take(rest)) found.frames.push_back(*frame);
  }
  add_last_frame(index, sleeper, cutter, found);
}

bool runs_in_real_time(const Index& index, const RegularThread& found) {
  const Timestamp ts = found.frames[found.frames.size() / 2].begin + 1;
  const Id<ThreadState> state = index.states.at(found.thread.index(), ts).id;
  const Id<Sched> run =
      state ? index.sched.at(index.trace.thread_states[state].cpu.index(), ts).id : Id<Sched>();
  const MaybeInt priority = run ? index.trace.sched[run].priority : MaybeInt();
  return priority && rhythm::is_real_time(*priority);
}

std::optional<RegularThread> examine(const Index& index, const CpuStalls& stalls, ThreadId thread,
                                     const Sleeper& sleeper) {
  std::vector<Block> blocks;
  if (may_be_regular(sleeper.sleeps)) learn_blocks(sleeper.sleeps, blocks);
  if (!is_mostly_regular(blocks, sleeper.sleeps)) return std::nullopt;
  RegularThread found{thread};
  cut_frames(index, stalls, sleeper, blocks, found);
  if (found.frames.size() < rhythm::kFewestPeriods) return std::nullopt;

  const Rhythm usual = percentile(std::span(blocks), 50, [](const Block& one, const Block& other) {
                         return one.rhythm.period < other.rhythm.period;
                       }).rhythm;
  found.sleeps_evenly = usual.length.has_value();
  found.loop = {.process = index.trace.threads[thread].upid.index(),
                .period = usual.period,
                .replies = sleeper.replies(),
                .is_clocked = usual.is_clocked,
                .is_real_time = runs_in_real_time(index, found)};
  for (const rhythm::Frame& frame : found.frames) found.loop.add(frame);
  return found;
}

}  // namespace

std::vector<RegularThread> find_regular_threads(const Index& index,
                                                const std::vector<bool>& wanted) {
  std::vector<Sleeper> sleepers = read_sleeps(index, wanted);
  add_sites(index, sleepers);
  const CpuStalls stalls(index, MachineCounters(index.trace));
  std::vector<std::optional<RegularThread>> all(sleepers.size());
  index.for_each_job(sleepers.size(), [&](size_t thread) {
    if (index.track_of(ThreadId(thread)))
      all[thread] = examine(index, stalls, ThreadId(thread), sleepers[thread]);
  });
  std::vector<RegularThread> regular;
  for (std::optional<RegularThread>& found : all) {
    if (found) regular.push_back(*std::move(found));
  }
  return regular;
}

}  // namespace weft::explain
