// noisy-neighbour CMD...: runs a command, and takes every CPU from it for 20 ms, twice a second.
// It records nothing itself.
#include <pthread.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstring>
#include <thread>
#include <vector>

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

void make_noise(const std::stop_token& stop, Clock::time_point start) {
  const sched_param urgent{.sched_priority = 1};
  pthread_setschedparam(pthread_self(), SCHED_FIFO, &urgent);  // Without root, numbers must do.
  for (auto next = start + 500ms; !stop.stop_requested(); next += 500ms) {
    std::this_thread::sleep_until(next);
    while (Clock::now() < next + 20ms) {
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) {
    std::fputs("usage: noisy-neighbour CMD...\n", stderr);
    return 2;
  }
  pid_t command = 0;
  if (const int error = posix_spawnp(&command, argv[1], nullptr, nullptr, argv + 1, environ)) {
    std::fprintf(stderr, "noisy-neighbour: %s: %s\n", argv[1], std::strerror(error));
    return 127;
  }
  std::vector<std::jthread> threads(8 * std::thread::hardware_concurrency());
  const Clock::time_point start = Clock::now();
  for (std::jthread& thread : threads) thread = std::jthread(make_noise, start);

  int status = 0;
  waitpid(command, &status, 0);
  for (std::jthread& thread : threads) thread.request_stop();
  return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}
