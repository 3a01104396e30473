#include "clocks.h"

#include <algorithm>
#include <ctime>
#include <fstream>

#include "hog.h"
#include "system.h"

namespace unseen {
namespace {

struct ThreadClocks {
  Moment time;
  Ns cpu_time = 0;
  const Hog* neighbour = nullptr;
};

thread_local ThreadClocks clocks;

Ns time_waiting_for_cpu() {
  Ns running = 0;
  Ns waiting = 0;
  std::ifstream schedstat("/proc/thread-self/schedstat");
  require(!(schedstat >> running >> waiting).fail(), "read schedstat");
  return waiting;
}

}  // namespace

Moment later(const Moment& a, const Moment& b) {
  return {std::max(a.real, b.real), std::max(a.unplanted, b.unplanted),
          std::max(a.undisturbed, b.undisturbed)};
}

void start_clocks(const Hog* neighbour) {
  clocks = {Moment::at(real_time()), thread_cpu_time(), neighbour};
}

Moment now() {
  const Ns cpu_time = thread_cpu_time();
  const Ns real = real_time();
  Moment& time = clocks.time;
  const Ns hogged = clocks.neighbour ? clocks.neighbour->ran_between(time.real, real) : 0;
  time.unplanted += real - time.real - hogged;
  time.undisturbed += cpu_time - clocks.cpu_time + hogged;
  time.real = real;
  clocks.cpu_time = cpu_time;
  return time;
}

void resume_at(const Moment& moment) { clocks.time = later(clocks.time, moment); }

void compute(Ns usual, Ns planted) {
  const Ns end = thread_cpu_time() + usual + planted;
  while (thread_cpu_time() < end) {
    for (int i = 0; i < 20000; ++i) asm volatile("");  // Most of the time is in user space.
  }
  now();
  clocks.time.unplanted -= planted;
}

void rest(Ns usual, Ns planted) { rest_until(now().after(usual, planted)); }

void rest_until(const Moment& moment) {
  now();
  const timespec due = to_timespec(moment.real);
  clock_nanosleep(CLOCK_BOOTTIME, TIMER_ABSTIME, &due, nullptr);
  resume_at(moment);
}

void repeat_planted_io(Ns planted, void (*io)()) {
  const Ns waited_before = time_waiting_for_cpu();
  const Moment start = now();
  while (real_time() < start.real + planted) io();
  const Ns waited = time_waiting_for_cpu() - waited_before;
  clocks.time = start.after(0, std::max<Ns>(0, real_time() - start.real - waited));
  clocks.cpu_time = thread_cpu_time();
}

}  // namespace unseen
