#include "base/rhythm/sleeper.h"

#include <utility>

namespace weft::rhythm {
namespace {

/// A thread that never sleeps keeps its last tick for ever, but is soon no longer acting on it.
constexpr Duration kLifeOfATick = kSecond;
/// A shorter wait for another thread is for a queue's own lock, and not for that thread's work.
constexpr Duration kShortestRequest = 50 * kMicrosecond;

}  // namespace

void Sleeper::enter(State state, Timestamp ts) {
  if (state_ == State::kRunning) next_.work_before += ts - since_;
  if (state_ == State::kPreempted) next_.delay_before += ts - since_;
  state_ = state;
  since_ = ts;
}

void Sleeper::end_sleep(Timestamp ts, Sleeper* waker) {
  next_.end = ts;
  next_.tick = waker != nullptr ? waker->tick_ : ts;
  if (waker != nullptr) {
    next_.waker = waker->key_;
    next_.is_reply = waker->tick_owner_ == key_ && ts - waker->tick_ < kLifeOfATick;
    if (next_.is_reply && next_.length() >= kShortestRequest) ++waker->replies_;
  }
  if (!next_.is_forced && next_.tick > tick_) {
    tick_ = next_.tick;
    tick_owner_ = waker != nullptr ? waker->tick_owner_ : key_;
  }
  enter(State::kWoken, ts);
}

void Sleeper::wake(Timestamp ts, Sleeper* waker) {
  if (state_ != State::kBlocked) return;
  next_.saw_wake = true;
  end_sleep(ts, waker);
}

void Sleeper::run(Timestamp ts) {
  if (state_ == State::kBlocked) end_sleep(ts, nullptr);
  if (state_ == State::kWoken) {
    next_.resumed = ts;
    const Sleep sleep = std::exchange(next_, {.delay_before = ts - next_.end});
    if (is_logged_) sleeps.push_back(sleep);
  }
  enter(State::kRunning, ts);
}

void Sleeper::preempt(Timestamp ts) {
  if (state_ == State::kRunning) enter(State::kPreempted, ts);
}

void Sleeper::block(Timestamp ts, bool is_forced) {
  if (state_ != State::kRunning) lose_sight();
  enter(State::kBlocked, ts);
  next_.ts = ts;
  next_.is_forced = is_forced;
}

void Sleeper::lose_sight() {
  state_ = State::kUnknown;
  next_ = {.follows_gap = true};
}

}  // namespace weft::rhythm
