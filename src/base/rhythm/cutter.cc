#include "base/rhythm/cutter.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <ranges>
#include <utility>

namespace weft::rhythm {
namespace {

/// So many of the next wake-ups tell which schedule the loop keeps.
constexpr size_t kVoters = 8;
/// So many more periods of the same new length are a change of rate.
constexpr size_t kRepeatsOfARate = 4;
/// With nothing to show that the machine held it back, a timer this late was set so: a pause.
constexpr Duration kLongestDelay = 250 * kMillisecond;
/// The same for a wait that another thread ends. A full pipe or a lock can take longer than a
/// timer.
constexpr Duration kLongestWait = kSecond;
/// A timer that is set for no more than this after its period is only rounded up.
constexpr Duration kLongestRounding = kMillisecond;
/// A frame that has done all but this part of the usual work may be complete.
constexpr Duration kPartOfWorkLeft = 4;
/// In a period of over so many tolerances, a delay seldom ends on the schedule by chance.
constexpr Duration kTolerancesOfASurePeriod = 20;
/// Sleeps are alike if they differ by less than this part.
constexpr Duration kPartOfLikeSleeps = 16;

/// From the nearest moment that is whole periods from `anchor`.
Duration offset_from(Timestamp anchor, Duration period, Timestamp ts) {
  const Duration rest = ((ts - anchor) % period + period) % period;
  return rest > period / 2 ? rest - period : rest;
}

/// The next few of the loop's own sleeps after the first of `sleeps`.
auto voters_of(std::span<const Sleep> sleeps, const Selector& own, size_t most = kVoters) {
  return sleeps.subspan(1, std::min(sleeps.size() - 1, kSleepsAhead)) |
         std::views::filter([&own](const Sleep& sleep) { return own.picks(sleep); }) |
         std::views::take(most);
}

bool is_like_frame(Duration work, const Rhythm& rhythm) {
  return rhythm.least_work - work <= std::max(kLongestLook, rhythm.least_work / kPartOfWorkLeft);
}

/// `old` with another value, if all of `values` agree on one.
std::optional<Norm> renew(std::optional<Norm> old, std::span<const Duration> values) {
  const Duration mean = std::reduce(values.begin(), values.end()) / std::ssize(values);
  if (!old || old->fits(mean) || mean < kShortestPeriod) return std::nullopt;
  const Norm norm{mean, old->jitter, std::min(old->tolerance, mean / kPartOfShortSleep)};
  const bool agree = std::ranges::all_of(values, [&](Duration value) { return norm.fits(value); });
  return agree ? std::optional(norm) : std::nullopt;
}

}  // namespace

std::optional<Frame> Cutter::take(Sleeps sleeps) {
  const Sleep& sleep = sleeps.front();
  if (sleep.follows_gap) {
    open_.reset();
    anchor_.reset();
  }
  if (open_) {
    open_->work += sleep.work_before;
    open_->end = sleep.ts;
  }
  const Fit fit = anchor_ ? fit_of(sleeps) : Fit();
  const Verdict verdict = judge(sleeps, fit);
  if (verdict.role == Role::kMidway) return std::nullopt;

  std::optional<Frame> ended = std::exchange(open_, std::nullopt);
  if (ended && is_tentative_ && ended->end - ended->due <= kLongestLook) ended.reset();
  is_tentative_ = verdict.role == Role::kEvent;
  open_tick_ = sleep.tick;
  if (verdict.role == Role::kPause) {
    anchor_.reset();
  } else if (verdict.role == Role::kBeat) {
    open_ = {verdict.due, sleep.resumed, sleep.resumed};
    move_schedule(sleep, fit);
  } else if (rhythm.gap) {
    open_ = {verdict.due, std::max(verdict.due, sleep.resumed), sleep.resumed};
  }
  return ended;
}

bool Cutter::has_done_work(Duration more) const {
  return !open_ || is_tentative_ || is_like_frame(open_->work + more, rhythm);
}

bool Cutter::begins_loop(Sleeps sleeps) const {
  const Sleep& sleep = sleeps.front();
  if (!rhythm.own.picks(sleep)) return false;
  return std::ranges::any_of(voters_of(sleeps, rhythm.own, 1), [&](const Sleep& next) {
    return (rhythm.gap && rhythm.gap->fits(next.end - sleep.end)) ||
           (rhythm.length && rhythm.length->fits(sleep.length()));
  });
}

Cutter::Fit Cutter::fit_of(Sleeps sleeps) const {
  const Sleep& sleep = sleeps.front();
  if (!rhythm.gap || !rhythm.own.has_waker_of(sleep)) return {};
  const auto keeps = [&](Timestamp anchor, const Sleep& other) {
    return other.end - anchor > rhythm.period / 2 &&
           std::abs(offset_from(anchor, rhythm.period, other.end)) <= rhythm.gap->tolerance;
  };
  if (keeps(*anchor_, sleep)) return {.is_on_time = true};
  size_t all = 0;
  size_t for_old = 0;
  size_t for_new = 0;
  for (const Sleep& next : voters_of(sleeps, rhythm.own)) {
    ++all;
    for_old += keeps(*anchor_, next) ? 1 : 0;
    for_new += keeps(sleep.end, next) ? 1 : 0;
  }
  // Where wake-ups are not seen, a hog puts many of them off the schedule.
  return {.is_exception = for_old > for_new && (sleep.saw_wake ? 2 : 4) * for_old > all};
}

void Cutter::move_schedule(const Sleep& sleep, const Fit& fit) {
  const Duration offset = offset_from(anchor_.value_or(sleep.end), rhythm.period, sleep.end);
  // One wake-up's jitter moves it only half way. After an exception it stays in the past.
  const Duration back = fit.is_on_time     ? offset / 2
                        : fit.is_exception ? (offset + rhythm.period) % rhythm.period
                                           : 0;
  anchor_ = sleep.end - back;
}

/// When the loop's own sleep would have ended, had it begun with this one.
Timestamp Cutter::due_after(const Sleep& sleep, bool by_schedule) const {
  if (!rhythm.gap || (rhythm.length && !by_schedule)) return sleep.ts + rhythm.length->value;
  const Duration since = std::max<Duration>(sleep.ts + rhythm.gap->tolerance - *anchor_, 0);
  return *anchor_ + (since / rhythm.period + 1) * rhythm.period;
}

Held Cutter::ask_witness(const Sleep& sleep, Timestamp due) const {
  const bool may_be_held = sleep.waker == kNoThread && sleep.end - due <= kLongestWait;
  return witness_ && may_be_held ? witness_(sleep, due) : Held::kUnknown;
}

/// Whether the thread was not at the place where its loop sleeps.
bool Cutter::is_elsewhere(const Sleep& sleep) const {
  return sleep.site != 0 && rhythm.site != 0 ? sleep.site != rhythm.site : !has_done_work();
}

bool Cutter::adopt_new_rate(Sleeps sleeps) {
  // The lengths that told the loop's own sleep at the old rate mean nothing at a new one.
  const Selector any_length{rhythm.own.wakers, rhythm.own.waker};
  if (!any_length.picks(sleeps.front())) return false;
  std::vector<Duration> gaps;
  std::vector<Duration> lengths = {sleeps.front().length()};
  Timestamp last_end = sleeps.front().end;
  for (const Sleep& next : voters_of(sleeps, any_length, kRepeatsOfARate)) {
    // A frame that polls for something sleeps evenly too, but does no work in between.
    if (!is_like_frame(2 * next.work_before, rhythm)) return false;
    gaps.push_back(next.end - std::exchange(last_end, next.end));
    lengths.push_back(next.length());
  }
  if (gaps.size() < kRepeatsOfARate) return false;
  const std::optional<Norm> gap = renew(rhythm.gap, gaps);
  const std::optional<Norm> length = renew(rhythm.length, lengths);
  const bool keeps_gap = rhythm.gap && rhythm.gap->fits(gaps.back());
  if (keeps_gap || (!gap && !length)) return false;
  rhythm.own = any_length;
  rhythm.gap = gap;
  rhythm.length = length;
  rhythm.period = gap ? gap->value : std::max(gaps.back(), length->value);
  rhythm.usual_length = lengths.back();
  anchor_.reset();
  return true;
}

Cutter::Verdict Cutter::judge(Sleeps sleeps, const Fit& fit) {
  const Sleep& sleep = sleeps.front();
  const Verdict beat{Role::kBeat, sleep.end};
  if (!anchor_) return begins_loop(sleeps) || adopt_new_rate(sleeps) ? beat : Verdict{Role::kPause};
  if (!rhythm.own.has_waker_of(sleep)) return judge_stray(sleep);
  const bool has_usual_length = rhythm.length && rhythm.length->fits(sleep.length());
  if (has_usual_length && (sleep.saw_wake || !fit.is_exception)) return beat;

  const bool is_on_schedule = fit.is_on_time || fit.is_exception;
  const Timestamp due = due_after(sleep, is_on_schedule);
  const Norm& norm = rhythm.length && !is_on_schedule ? *rhythm.length : *rhythm.gap;
  const bool is_overdue = sleep.end - due > norm.tolerance;
  if (fit.is_on_time && !is_overdue) return beat;
  const bool is_picked = rhythm.own.picks(sleep);
  if (is_picked && is_overdue && ask_witness(sleep, due) == Held::kYes) return {Role::kBeat, due};
  if (adopt_new_rate(sleeps)) return beat;
  if (!is_picked) return judge_stray(sleep);
  return is_overdue ? judge_overdue(sleeps, fit, due) : judge_early(sleeps, fit);
}

Cutter::Verdict Cutter::judge_early(Sleeps sleeps, const Fit& fit) const {
  const Sleep& sleep = sleeps.front();
  if (is_elsewhere(sleep)) return judge_stray(sleep);
  // The loop has moved its schedule, or it catches up with frames that come late from upstream.
  const bool has_moved = rhythm.gap && !fit.is_exception && begins_loop(sleeps) &&
                         sleep.length() > rhythm.usual_length / kPartOfShortSleep;
  const bool brings_frame = rhythm.least_work > kLongestLook && sleeps.size() > 1 &&
                            is_like_frame(sleeps[1].work_before, rhythm);
  return has_moved || brings_frame ? Verdict{Role::kBeat, sleep.end} : judge_stray(sleep);
}

Cutter::Verdict Cutter::judge_overdue(Sleeps sleeps, const Fit& fit, Timestamp due) const {
  const Sleep& sleep = sleeps.front();
  const Verdict late{Role::kBeat, due};
  const Verdict on_time{Role::kBeat, sleep.end};
  const Duration overdue = sleep.end - due;
  if (sleep.waker != kNoThread) {
    // Unless the waker itself slept until later, something held it up.
    const bool was_held = sleep.tick <= due + rhythm.gap->tolerance || fit.is_exception;
    return was_held && overdue <= kLongestWait ? late : on_time;
  }
  if (overdue > kLongestDelay) return has_done_work() ? on_time : Verdict{Role::kMidway};
  if (is_elsewhere(sleep)) return {Role::kMidway};
  const bool is_skip =
      fit.is_on_time && rhythm.period > kTolerancesOfASurePeriod * rhythm.gap->tolerance;
  if (is_skip) return on_time;
  if (!sleep.saw_wake) return fit.is_exception ? late : judge_unseen(sleeps, due);
  if (!fit.is_exception && !fit.is_on_time) return on_time;
  if (ask_witness(sleep, due) != Held::kNo) return late;
  // The timer was set for then, and the loop did not mean to move its schedule.
  const bool is_own =
      fit.is_on_time || (sleep.site != 0 && rhythm.site != 0) || overdue <= kLongestRounding;
  return is_own ? on_time : Verdict{Role::kMidway};
}

/// For a sleep that is too long, where that may have been a wait for the CPU.
Cutter::Verdict Cutter::judge_unseen(Sleeps sleeps, Timestamp due) const {
  const Sleep& sleep = sleeps.front();
  // A delay has any length. One of the loop's own choice recurs.
  const Duration slack = std::min(sleep.length(), 4 * (sleep.end - due)) / kPartOfLikeSleeps;
  const auto is_alike = [&](const Sleep& next) {
    return std::abs(next.length() - sleep.length()) < slack;
  };
  if (std::ranges::any_of(voters_of(sleeps, rhythm.own), is_alike)) return {Role::kBeat, sleep.end};
  const auto resumes = [&](size_t skipped) { return begins_loop(sleeps.subspan(skipped)); };
  const bool goes_on = sleeps.size() <= kSleepsAhead ||
                       std::ranges::any_of(std::views::iota(size_t{0}, kSleepsAhead), resumes);
  return goes_on ? Verdict{Role::kBeat, due} : Verdict{Role::kPause};
}

/// For a sleep that did not end as the loop's own do.
Cutter::Verdict Cutter::judge_stray(const Sleep& sleep) const {
  const Verdict midway{Role::kMidway};
  if (sleep.is_forced) return midway;
  const Timestamp due = due_after(sleep, true);
  if (sleep.end - due > kLongestWait && has_done_work()) return {Role::kPause};
  // The loop's own sleep would have ended by then.
  if (sleep.end - due > kLongestLook || is_elsewhere(sleep)) return midway;

  const bool is_at_loop = (sleep.site != 0 && rhythm.site != 0) || is_tentative_ || !open_;
  const bool is_wait = sleep.is_reply || (sleep.waker != kNoThread && sleep.tick == open_tick_) ||
                       sleep.length() < kLongestLook;
  return is_at_loop || (rhythm.has_events && !is_wait) ? Verdict{Role::kEvent, due} : midway;
}

}  // namespace weft::rhythm
