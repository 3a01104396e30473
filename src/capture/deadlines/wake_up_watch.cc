#include "capture/deadlines/wake_up_watch.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "capture/deadlines/deadline_trigger.h"
#include "capture/flight_recorder.h"
#include "capture/system/proc.h"
#include "format/system.h"

namespace weft {
namespace {

/// The fewest sleeps that can show a rhythm, with a start-up before them.
constexpr size_t kFirstLesson = 14;
/// A few random sleeps may seem regular once, and a hog may hide a rhythm for a while.
constexpr int kLeastTrust = 2;
constexpr int kMostTrust = 5;
/// Learning is most of the cost, and a busy thread would want it thousands of times a second.
constexpr Duration kLessonPeriod = kSecond / 2;
/// A slow loop's miss is reported after this long, without waiting for more of its sleeps.
constexpr Duration kLongestLookAhead = kSecond;
/// A snapshot reaches back so many periods, from which explain learns the rhythm.
constexpr Duration kPeriodsOfASnapshot = 32;

}  // namespace

bool WakeUpWatch::is_wanted(const SystemContext& context) {
  return context.deadline && context.report_miss && context.deadline_trigger != nullptr &&
         (context.launches_command || context.attached);
}

WakeUpWatch::WakeUpWatch(const SystemContext& context, ThreadTable& table)
    : deadline_(*context.deadline),
      report_miss_(context.report_miss),
      trigger_(*context.deadline_trigger),
      table_(table) {}

WakeUpWatch::Watched& WakeUpWatch::find(uint32_t tid) {
  if (const auto known = threads_.find(tid); known != threads_.end()) return known->second;
  const bool is_subject = table_[tid].is_subject();
  Watched fresh{.sleeper{tid, is_subject}, .is_subject = is_subject, .learn_at = kFirstLesson};
  return threads_.emplace(tid, std::move(fresh)).first->second;
}

void WakeUpWatch::take_cpu(Timestamp ts, uint32_t tid, int16_t priority) {
  if (ts < blind_until_) return;
  Watched& thread = find(tid);
  thread.sleeper.run(ts);
  thread.loop.is_real_time = priority != format::kUnknownPriority && rhythm::is_real_time(priority);
}

void WakeUpWatch::leave_cpu(Timestamp ts, uint32_t tid, char state) {
  const auto known = threads_.find(tid);
  if (known == threads_.end()) return;
  Watched& thread = known->second;
  if (format::is_dead(state)) {
    cut(tid, thread, kMaxTimestamp);
    threads_.erase(known);
  } else if (state == 'R' || state == format::kPreempted) {
    thread.sleeper.preempt(ts);
  } else {
    thread.sleeper.block(ts, state == 'D' || state == 'T' || state == 't');
  }
}

void WakeUpWatch::wake(Timestamp ts, uint32_t tid, uint32_t waker) {
  const auto known = threads_.find(tid);
  if (known == threads_.end()) return;
  rhythm::Sleeper& sleeper = known->second.sleeper;
  sleeper.wake(ts, waker != 0 && waker != tid ? &find(waker).sleeper : nullptr);
}

void WakeUpWatch::lose_sight(Timestamp until) {
  blind_until_ = std::max(blind_until_, until);
  // Its death may be among the lost events.
  std::erase_if(threads_, [](const auto& entry) {
    return !entry.second.is_subject || !process_of(entry.first);
  });
  for (auto& [tid, thread] : threads_) thread.sleeper.lose_sight();
}

void WakeUpWatch::learn(Watched& thread) {
  std::vector<rhythm::Sleep>& sleeps = thread.sleeper.sleeps;
  const std::span recent = std::span(sleeps).last(std::min(sleeps.size(), rhythm::kSleepsOfABlock));
  const std::optional<rhythm::Rhythm> found = rhythm::learn(recent);
  // A long run of sleeps is not regular by chance.
  const int gain = recent.size() >= 2 * kFirstLesson ? kLeastTrust : 1;
  thread.trust = std::clamp(thread.trust + (found ? gain : -1), 0, kMostTrust);
  if (found) {
    if (!thread.cutter) thread.cutter.emplace(*found);
    thread.cutter->rhythm = *found;
    thread.loop.period = found->period;
    thread.loop.is_clocked = found->is_clocked;
  } else if (thread.trust < kLeastTrust) {
    thread.cutter.reset();
    thread.loop = {};
  }
  thread.learn_at = sleeps.size() + std::min(recent.size(), rhythm::kSleepsOfABlock / 2);
}

void WakeUpWatch::cut(uint32_t tid, Watched& thread, Timestamp time) {
  std::vector<rhythm::Sleep>& sleeps = thread.sleeper.sleeps;
  const bool is_new = sleeps.size() < rhythm::kSleepsOfABlock;
  if (sleeps.size() >= thread.learn_at && (is_new || time - thread.learnt >= kLessonPeriod)) {
    learn(thread);
    thread.learnt = time;
  }
  if (thread.trust < kLeastTrust)
    thread.taken =
        std::max(thread.taken, sleeps.size() - std::min(sleeps.size(), rhythm::kSleepsOfABlock));
  const size_t known_misses = misses_.size();
  for (; thread.trust >= kLeastTrust && thread.taken < sleeps.size(); ++thread.taken) {
    const std::span rest = std::span(sleeps).subspan(thread.taken);
    if (rest.size() <= rhythm::kSleepsAhead && time - rest.front().end < kLongestLookAhead) break;
    const std::optional<rhythm::Frame> frame = thread.cutter->take(rest);
    if (!frame) continue;
    thread.loop.add(*frame);
    const bool has_missed = frame->end - frame->due > deadline_;
    const bool continues = std::exchange(thread.has_just_missed, has_missed);
    if (has_missed) misses_.push_back({{}, *frame, table_[tid].name, continues});
  }
  if (thread.cutter) thread.loop.process = table_[tid].pid;
  thread.loop.replies = thread.sleeper.replies();
  for (Miss& miss : std::span(misses_).subspan(known_misses)) miss.loop = thread.loop;

  const size_t old =
      std::min(thread.taken, sleeps.size() - std::min(sleeps.size(), rhythm::kSleepsOfABlock));
  sleeps.erase(sleeps.begin(), sleeps.begin() + static_cast<ptrdiff_t>(old));
  thread.taken -= old;
  thread.learn_at -= std::min(old, thread.learn_at);
}

void WakeUpWatch::check(Timestamp time) {
  std::vector<rhythm::Loop> loops;
  for (auto& [tid, thread] : threads_) {
    if (!thread.is_subject) continue;
    cut(tid, thread, time);
    if (thread.trust >= kLeastTrust) loops.push_back(thread.loop);
  }
  std::vector<Miss> misses = std::exchange(misses_, {});
  if (trigger_.has_marked_frames()) return;
  const auto is_stream = [&](const rhythm::Loop& loop) { return is_worth_a_stream(loop, loops); };
  if (std::ranges::any_of(loops, is_stream)) trigger_.note_regular_thread();
  std::ranges::stable_sort(misses, {}, [](const Miss& miss) { return miss.frame.end; });
  for (const auto& [loop, frame, name, continues] : misses) {
    if (!is_stream(loop)) continue;
    trigger_.note_regular_thread();
    report_miss_({frame.end, frame.due - kPeriodsOfASnapshot * loop.period,
                  fmt::format("thread {} missed its deadline by {}", printable(name.data()),
                              format_duration(frame.end - frame.due - deadline_)),
                  continues});
  }
}

}  // namespace weft
