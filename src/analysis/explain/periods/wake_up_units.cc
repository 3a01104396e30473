#include "analysis/explain/periods/wake_up_units.h"

#include <fmt/core.h>

#include <array>

#include "analysis/explain/activity.h"
#include "analysis/explain/periods/regular_threads.h"
#include "base/error.h"
#include "base/number.h"
#include "base/spelling.h"
#include "base/text.h"
#include "trace/machine_facts.h"
#include "trace/query/subjects.h"

namespace weft::explain {
namespace {

/// With no deadline, a frame is late by more than a usual wake-up's worst, and by more than this
/// part of its period, up to a delay that matters at any rate.
constexpr Duration kPartOfPeriodLate = 10;
constexpr Duration kSurelyLate = 10 * kMillisecond;
/// A thread polls if it finds nothing to do this part of the times, and work this part of them.
constexpr size_t kPartOfEmptyPolls = 4;
constexpr size_t kPartOfFullPolls = 16;
/// An idle thread that wakes no more often than this, and does less than this part of its process's
/// work, shows progress or watches over the others.
constexpr Duration kShortestHeartbeat = 40 * kMillisecond;
constexpr Duration kPartOfHeartbeat = 100;
/// Most of a whole machine's regular threads are housekeeping. A loop that someone waits for is
/// quick, and is real-time or uses this part of a CPU.
constexpr Duration kLongestPeriodOfASystem = 90 * kMillisecond;
constexpr Duration kPartOfBusyCpu = 50;
constexpr size_t kMostOfASystem = 4;
/// More names would not fit in a line.
constexpr size_t kMostThreadsNamed = 4;

using Threads = std::vector<RegularThread>;

bool is_of_kernel(std::string_view name) {
  constexpr std::array kPrefixes = {"rcu",    "kworker",     "ksoftirqd", "ktimers",   "irq/",
                                    "sugov:", "migration/",  "watchdog",  "kswapd",    "kdamond",
                                    "jbd2/",  "idle_inject", "kcompactd", "khugepaged"};
  return std::ranges::any_of(kPrefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

/// By thread: those of the processes that are `subjects`. With none, those of every program.
std::vector<bool> list_candidates(const Trace& trace, std::vector<bool> subjects) {
  const bool has_subjects = std::ranges::count(subjects, true) != 0;
  if (!has_subjects) {
    subjects.flip();
    for (const Metadata fact : trace.metadata.rows()) {
      if (fact.upid && trace.strings[fact.name] == machine_facts::kTracerKey)
        subjects[fact.upid.index()] = false;
    }
  }
  std::vector<bool> wanted;
  wanted.reserve(trace.threads.size());
  for (const Thread thread : trace.threads.rows()) {
    wanted.push_back((thread.upid ? subjects[thread.upid.index()] : !has_subjects) &&
                     (has_subjects || !is_of_kernel(trace.strings[thread.name])));
  }
  return wanted;
}

bool stands_out(const rhythm::Loop& loop) {
  const Duration work = loop.work / static_cast<Duration>(loop.frames);
  return loop.period <= kLongestPeriodOfASystem &&
         (loop.is_real_time || (!loop.is_idle() && work >= loop.period / kPartOfBusyCpu));
}

std::vector<Duration> work_by_process(const Trace& trace) {
  std::vector<Duration> work(trace.processes.size());
  const std::vector<StateTimes> times = time_in_states(trace);
  for (const ThreadId thread : trace.threads.ids()) {
    if (const ProcessId process = trace.threads[thread].upid)
      work[process.index()] += times[thread.index()][RunState::kRunning];
  }
  return work;
}

bool is_poll(const rhythm::Frame& frame) { return frame.work < rhythm::kLongestLook; }

bool is_poller(const RegularThread& found) {
  const size_t all = found.frames.size();
  const auto empty = static_cast<size_t>(std::ranges::count_if(found.frames, is_poll));
  return found.sleeps_evenly && empty >= all / kPartOfEmptyPolls &&
         all - empty >= std::max(kLeastCalmFrames, all / kPartOfFullPolls);
}

std::string title_of(const Trace& trace, ThreadId thread, const Threads& all) {
  const std::string_view name = name_of(trace, thread);
  const auto is_namesake = [&](const RegularThread& other) {
    return other.thread != thread && name_of(trace, other.thread) == name;
  };
  if (!name.empty() && std::ranges::none_of(all, is_namesake)) return std::string(name);
  return fmt::format("{} {}", name.empty() ? "thread" : name,
                     trace.threads[thread].tid.value_or(0));
}

/// The real-time threads come first, and then the fastest.
void sort_by_urgency(Threads& threads) {
  std::ranges::stable_sort(threads, {}, [](const RegularThread& found) {
    return std::pair(!found.loop.is_real_time, found.loop.period);
  });
}

void add_units(const Threads& threads, Units& units) {
  struct Place {
    Timestamp begin;
    uint32_t stream;
    uint32_t number;
    bool is_poll;
  };
  std::vector<Place> places;
  for (uint32_t stream = 0; stream < threads.size(); ++stream) {
    const RegularThread& found = threads[stream];
    const bool polls = is_poller(found);
    for (uint32_t number = 0; number < found.frames.size(); ++number) {
      const rhythm::Frame& frame = found.frames[number];
      places.push_back({frame.begin, stream, number, polls && is_poll(frame)});
    }
    const StringId name(stream);
    units.titles[name] = title_of(units.all.trace, found.thread, threads);
    units.periods[name] = found.loop.period;
    units.margins[name] =
        std::clamp(found.loop.period / kPartOfPeriodLate, kLeastLateStart, kSurelyLate);
  }
  std::ranges::stable_sort(places, {}, &Place::begin);

  units.source = UnitSource::kWakeUps;
  units.all.slice_name = StringId(0);
  units.streams.resize(threads.size());
  for (const Place& place : places) {
    const RegularThread& found = threads[place.stream];
    const rhythm::Frame& frame = found.frames[place.number];
    std::vector<UnitId>& stream = units.streams[place.stream];
    const UnitId id(units.all.size());
    units.all.links.add({.previous = stream.empty() ? UnitId() : stream.back(),
                         .stream = StringId(place.stream),
                         .late_start = frame.begin - frame.due,
                         .is_poll = place.is_poll,
                         .is_open = found.is_last_open && &frame == &found.frames.back()});
    units.turns.add({frame.begin, frame.end - frame.begin, found.thread, id});
    units.all.numbers.push_back(place.number);
    stream.push_back(id);
  }
}

/// Whether the guessed units hold most of what their thread does in its frames.
bool covers_loop(const Index& index, const Threads& threads) {
  const Units& units = index.units;
  const auto own =
      std::ranges::find(threads, units.all.front().begin_thread, &RegularThread::thread);
  if (own == threads.end()) return true;
  Duration covered = 0;
  for (const Turn turn : units.turns.rows()) {
    if (turn.thread == own->thread)
      covered +=
          index.states.times_between(turn.thread, turn.ts, turn.ts + turn.dur)[RunState::kRunning];
  }
  return covered >= own->loop.work / 2;
}

std::string suggest_threads(const Index& index) {
  Threads regular =
      find_regular_threads(index, list_candidates(index.trace, find_subjects(index.trace)));
  sort_by_urgency(regular);
  std::vector<ThreadId> threads(regular.size());
  std::ranges::transform(regular, threads.begin(), &RegularThread::thread);
  return threads.empty() ? "record for longer, or use --per"
                         : "these wake regularly: " + list_threads(index.trace, threads);
}

}  // namespace

std::string list_threads(const Trace& trace, std::span<const ThreadId> threads) {
  std::string list;
  for (const ThreadId thread : threads | std::views::take(kMostThreadsNamed)) {
    list += fmt::format("{}{} ({})", list.empty() ? "" : ", ", printable(name_of(trace, thread)),
                        trace.threads[thread].tid.value_or(0));
  }
  if (threads.size() > kMostThreadsNamed)
    list += fmt::format(" and {} more", threads.size() - kMostThreadsNamed);
  return list;
}

void take_thread(const std::string& name, Index& index) {
  const Trace& trace = index.trace;
  if (trace.thread_states.empty()) {
    throw Error(
        "--thread needs scheduler data, which the trace lacks; record with the default "
        "--sources, or use --per");
  }
  // The kernel keeps only so much of a name.
  constexpr size_t kLongestName = 15;
  const std::optional<int64_t> tid = parse_as<int64_t>(name);
  std::vector<bool> wanted;
  std::vector<std::string> names;
  for (const Thread thread : trace.threads.rows()) {
    const std::string_view own = trace.strings[thread.name];
    wanted.push_back(own == name || (own.size() == kLongestName && name.starts_with(own)) ||
                     (tid && thread.tid == *tid));
    names.emplace_back(own);
  }
  if (std::ranges::count(wanted, true) == 0) {
    const std::optional<std::string> nearest = tid ? std::nullopt : nearest_name(name, names);
    throw Error(fmt::format("the trace has no thread \"{}\"; {}", printable(name),
                            nearest ? fmt::format("did you mean \"{}\"?", printable(*nearest))
                                    : suggest_threads(index)));
  }
  Threads threads = find_regular_threads(index, wanted);
  if (threads.empty()) {
    throw Error(fmt::format("thread {} does not wake regularly, so it has no frames; {}",
                            printable(name), suggest_threads(index)));
  }
  sort_by_urgency(threads);
  add_units(threads, index.units);
}

void take_regular_threads(bool has_deadline, Index& index) {
  Units& units = index.units;
  const std::vector<bool> subjects = find_subjects(index.trace);
  const bool has_subjects = std::ranges::count(subjects, true) != 0;
  const bool has_loop = units.source != UnitSource::kNone;
  if (has_loop && !has_subjects) return;

  Threads regular = find_regular_threads(index, list_candidates(index.trace, subjects));
  sort_by_urgency(regular);
  std::vector<rhythm::Loop> loops(regular.size());
  std::ranges::transform(regular, loops.begin(), &RegularThread::loop);
  Threads chosen;
  std::vector<ThreadId> others;
  const std::vector<Duration> work = work_by_process(index.trace);
  for (RegularThread& found : regular) {
    const rhythm::Loop& loop = found.loop;
    const ProcessId process = index.trace.threads[found.thread].upid;
    // An idle thread may only keep watch over the program's real work, in slices or other threads.
    const bool is_on_the_side =
        !has_deadline && !loop.is_real_time && loop.is_idle() &&
        (!units.all.empty() || (loop.period >= kShortestHeartbeat && process &&
                                loop.work < work[process.index()] / kPartOfHeartbeat));
    const bool is_taken =
        has_subjects ? !is_on_the_side : stands_out(loop) && chosen.size() < kMostOfASystem;
    if (is_taken && is_worth_a_stream(loop, loops)) {
      chosen.push_back(std::move(found));
    } else {
      others.push_back(found.thread);
    }
  }
  if (has_loop && (chosen.empty() || (!has_deadline && covers_loop(index, chosen)))) return;
  units.other_regular_threads = std::move(others);
  if (chosen.empty()) return;
  // A hog of the same command may be regular too, and real-time, but seldom as fast as its victim.
  std::ranges::stable_sort(chosen, {},
                           [](const RegularThread& found) { return found.loop.period; });
  units.clear();
  add_units(chosen, units);
}

}  // namespace weft::explain
