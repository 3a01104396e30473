#include "threads.h"

#include <pthread.h>
#include <sched.h>

#include <stdexcept>
#include <string>
#include <system_error>

namespace what_if {

void keep_to_cpus(int count) {
  cpu_set_t cpus;
  sched_getaffinity(0, sizeof(cpus), &cpus);
  if (CPU_COUNT(&cpus) < count)
    throw std::runtime_error(std::to_string(count) + " CPUs are needed");
  for (size_t cpu = CPU_SETSIZE - 1; CPU_COUNT(&cpus) > count; --cpu) CPU_CLR(cpu, &cpus);
  sched_setaffinity(0, sizeof(cpus), &cpus);
}

std::vector<std::jthread> start_threads(const char* name, int count,
                                        const std::function<void()>& body) {
  std::vector<std::jthread> threads(static_cast<size_t>(count));
  for (std::jthread& thread : threads) {
    thread = std::jthread([name, body] {
      pthread_setname_np(pthread_self(), name);
      body();
    });
  }
  return threads;
}

std::jthread start_hog(const Stage& burst, Milliseconds period) {
  if (burst.usual == Milliseconds::zero()) return {};
  std::jthread hog([burst, period](const std::stop_token& stop) {
    pthread_setname_np(pthread_self(), burst.name);
    const Clock::time_point start = Clock::now();
    for (long turn = 1; !stop.stop_requested(); ++turn) {
      std::this_thread::sleep_until(start + turn * period);
      use_cpu(burst.time_for(turn));
    }
  });
  const sched_param priority{.sched_priority = 10};
  if (const int error = pthread_setschedparam(hog.native_handle(), SCHED_FIFO, &priority)) {
    throw std::system_error(error, std::generic_category(), "the hog needs a real-time priority");
  }
  return hog;
}

}  // namespace what_if
