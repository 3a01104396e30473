#include "hog.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>

#include "system.h"

namespace unseen {
namespace {

// A longer gap between two readings of the clock means that something else had the CPU.
constexpr Ns kLongestGapInTurn = ms(0.05);
constexpr size_t kMostTurns = 1 << 16;
// An ordinary hog gets nine tenths of a CPU that it shares with one thread.
constexpr int kOrdinaryNiceness = -10;

}  // namespace

Hog::Hog(const char* name, Priority priority)
    : state_(shared_array<State>(1)[0]),
      turns_(shared_array<Turn>(kMostTurns)),
      timer_(timerfd_create(CLOCK_BOOTTIME, 0)),
      process_(name, [this, priority] { serve(priority); }, {Place::kLast}) {}

Hog::~Hog() {
  schedule(real_time(), 0);
  close(timer_);
}

void Hog::schedule(Ns start, Ns length) const {
  state_.next_length = length;
  const itimerspec once = {.it_value = to_timespec(start)};
  require(timerfd_settime(timer_, TFD_TIMER_ABSTIME, &once, nullptr) == 0, "set the hog's timer");
}

Ns Hog::ran_between(Ns from, Ns to) const {
  Ns total = 0;
  for (size_t i = state_.turns; i > 0 && turns_[i - 1].end > from; --i) {
    const Turn& turn = turns_[i - 1];
    total += std::max<Ns>(0, std::min<Ns>(turn.end, to) - std::max<Ns>(turn.start, from));
  }
  return total;
}

void Hog::serve(Priority priority) {
  const sched_param real_time_priority = {.sched_priority = 10};
  const int failed =
      priority == kRealTime
          ? sched_setscheduler(0, SCHED_FIFO, &real_time_priority)
          : setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + kOrdinaryNiceness);
  require(!failed, "raise the hog's priority");
  for (uint64_t expiries = 0; read(timer_, &expiries, sizeof expiries) > 0;) {
    if (state_.next_length == 0) return;
    spin(state_.next_length);
  }
}

void Hog::spin(Ns length) {
  for (Ns last = 0; length > 0;) {
    const Ns time = real_time();
    if (time - last > kLongestGapInTurn) {
      require(state_.turns < turns_.size(), "note more of the hog's turns");
      turns_[state_.turns].start = time;
      turns_[state_.turns].end = time;
      ++state_.turns;
    } else {
      turns_[state_.turns - 1].end = time;
      length -= time - last;
    }
    last = time;
  }
}

}  // namespace unseen
