// Threads whose dealings with the scheduler are known.
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>
#include <weft/weft.h>

#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <functional>
#include <string_view>
#include <thread>

namespace {

constexpr int64_t kMillisecond = 1'000'000;

int64_t cpu_ns() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1000 * kMillisecond + time.tv_nsec;
}

void compute(int64_t ns) {
  for (const int64_t end = cpu_ns() + ns; cpu_ns() < end;) {
    for (volatile int step = 0; step < 20'000;) step = step + 1;
  }
}

/// Its slice "work" lies between two readings of the kernel's account, whose difference it gives.
std::jthread start(const char* name, std::function<void()> work) {
  return std::jthread([name, work = std::move(work)] {
    pthread_setname_np(pthread_self(), name);
    WEFT_INSTANT("test", "ready");
    const int64_t before = cpu_ns();
    {
      WEFT_SCOPE("test", "work");
      work();
    }
    const int64_t used = cpu_ns() - before;
    WEFT_INSTANT("test", "account", WEFT_INT("cpu_ns", used));
  });
}

/// Two threads take turns, each waking the other.
void play(int turns, int64_t ns_per_turn) {
  int there[2];
  int back[2];
  if (pipe(there) != 0 || pipe(back) != 0) abort();
  const auto player = [=](int from, int to) {
    return [=] {
      char ball = 0;
      for (int turn = 0; turn < turns; ++turn) {
        if (read(from, &ball, 1) != 1) abort();
        compute(ns_per_turn);
        if (write(to, &ball, 1) != 1) abort();
      }
    };
  };
  const std::jthread ping = start("ping", player(back[0], there[1]));
  const std::jthread pong = start("pong", player(there[0], back[1]));
  if (write(back[1], "o", 1) != 1) abort();
}

void mix() {
  const std::jthread spinner = start("spinner", [] { compute(300 * kMillisecond); });
  const std::jthread napper = start("napper", [] {
    for (int nap = 0; nap < 100; ++nap) {
      compute(2 * kMillisecond);
      usleep(2000);
    }
  });
  play(100, 2 * kMillisecond);
}

/// Makes two threads with one tid, by telling the kernel which to give next. Only for a pid
/// namespace of its own.
int reuse_tid() {
  for (int attempt = 0; attempt < 100; ++attempt) {
    pid_t first = 0;
    pid_t second = 0;
    start("first", [&] { first = gettid(); });
    usleep(10'000);
    std::ofstream("/proc/sys/kernel/ns_last_pid") << first - 1;
    start("second", [&] { second = gettid(); });
    if (first == second) return 0;
  }
  return 1;
}

}  // namespace

int main(int count, char** arguments) {
  const std::string_view mode = count > 1 ? arguments[1] : "";
  if (mode == "reuse") return reuse_tid();
  if (mode == "mix") {
    mix();
  } else if (mode == "rally") {
    play(5000, 0);
  } else if (mode == "getitimer") {
    itimerval timer{};
    for (int call = 0; call < 50'000; ++call) syscall(SYS_getitimer, ITIMER_PROF, &timer);
  } else {
    return 2;
  }
}
