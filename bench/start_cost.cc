// start_cost fork|spawn: the median time, in ns, from a fork to the end of the child's first event;
// or that of running this program to its end.
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weft/weft.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <span>
#include <string_view>

namespace {

constexpr size_t kRounds = 301;

void time_fork(uint64_t& ns) {
  const uint64_t before = weft_now_ns();
  if (fork() == 0) {
    WEFT_INSTANT("bench", "first");
    ns = weft_now_ns() - before;
    _exit(0);
  }
  wait(nullptr);
}

void time_spawn(uint64_t& ns, char* program) {
  char* words[] = {program, nullptr};
  pid_t child = 0;
  const uint64_t before = weft_now_ns();
  posix_spawn(&child, "/proc/self/exe", nullptr, nullptr, words, environ);
  wait(nullptr);
  ns = weft_now_ns() - before;
}

}  // namespace

int main(int count, char** words) {
  WEFT_INSTANT("bench", "start");
  if (count < 2) return 0;
  const std::span times(
      static_cast<uint64_t*>(mmap(nullptr, kRounds * sizeof(uint64_t), PROT_READ | PROT_WRITE,
                                  MAP_SHARED | MAP_ANONYMOUS, -1, 0)),
      kRounds);
  for (uint64_t& ns : times) {
    if (std::string_view(words[1]) == "fork") {
      time_fork(ns);
    } else {
      time_spawn(ns, words[0]);
    }
    usleep(2000);
  }
  std::ranges::sort(times);
  std::printf("%" PRIu64 "\n", times[kRounds / 2]);
}
