#include "capture/probes/breakers.h"

#include <pthread.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <csignal>

#include "base/error.h"
#include "capture/probes/hit_budget.h"
#include "symbols/bpf.h"

namespace weft::probes {
namespace {

constexpr Duration kPatienceWithRecorder = 40 * kMillisecond;
constexpr Duration kCountingPeriod = 20 * kMillisecond;

}  // namespace

Breakers::Breakers() : hit_counts_(bpf::make_map(BPF_MAP_TYPE_ARRAY, 1, sizeof(HitCounts))) {
  if (hit_counts_.descriptor() < 0) throw system_error("cannot make a BPF map");
  alarm_ = File(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "a timer");
  if (alarm_.descriptor() < 0) throw system_error("cannot make a timer");
  thread_ = std::thread([this] { stand_in(); });
  const sched_param highest{sched_get_priority_max(SCHED_FIFO)};
  pthread_setschedparam(thread_.native_handle(), SCHED_FIFO, &highest);
}

Breakers::~Breakers() {
  is_ending_ = true;
  set_alarm(1);
  thread_.join();
}

void Breakers::note_recorder_on_time() const { set_alarm(kPatienceWithRecorder); }

void Breakers::set_alarm(Duration delay) const {
  const itimerspec times{{0, static_cast<long>(kCountingPeriod)}, {0, static_cast<long>(delay)}};
  timerfd_settime(alarm_.descriptor(), 0, &times, nullptr);
}

uint32_t Breakers::find_free() const {
  uint32_t breaker = 0;
  while (breakers_.at(breaker).descriptor != kFree) ++breaker;
  return breaker;
}

void Breakers::hold(uint32_t breaker, int descriptor) {
  breakers_[breaker].descriptor = descriptor;
}

std::optional<Timestamp> Breakers::cut_time(uint32_t breaker) const {
  if (breakers_[breaker].descriptor != kCut) return std::nullopt;
  return Timestamp(breakers_[breaker].cut_ns.load());
}

void Breakers::free(uint32_t breaker) {
  if (const int descriptor = breakers_[breaker].descriptor.exchange(kFree); descriptor >= 0)
    close(descriptor);
}

void Breakers::cut(Breaker& breaker) {
  int descriptor = breaker.descriptor;
  if (descriptor < 0) return;
  breaker.cut_ns = now().ns();
  if (breaker.descriptor.compare_exchange_strong(descriptor, kCut)) close(descriptor);
}

void Breakers::stand_in() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  HitBudget budget = HitBudget::of_all_probes();
  HitCounts counts{};
  Timestamp counted;
  for (uint64_t expiries = 0; !is_ending_;) {
    const HitCounts before = counts;
    if (read(alarm_.descriptor(), &expiries, sizeof expiries) <= 0 ||
        !bpf::read(hit_counts_, 0, counts.data())) {
      continue;
    }
    const Timestamp time = now();
    // Older counts do not tell how fast the probes fire now.
    if (time - std::exchange(counted, time) > 3 * kCountingPeriod) continue;
    for (uint32_t breaker = 0; breaker < kCount; ++breaker) {
      if (counts[breaker] == before[breaker] || breakers_[breaker].descriptor < 0) continue;
      if (const auto excess = budget.add(breaker, time, counts[breaker] - before[breaker]))
        cut(breakers_[excess->owner]);
    }
  }
}

}  // namespace weft::probes
