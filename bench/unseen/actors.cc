#include "actors.h"

#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <vector>

#include "system.h"

namespace unseen {
namespace {

void pin(Place::Cpu which) {
  cpu_set_t set;
  require(sched_getaffinity(0, sizeof set, &set) == 0, "read the CPUs");
  std::vector<int> allowed;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) allowed.push_back(cpu);
  }
  require(allowed.size() >= 2, "run on one CPU");
  CPU_ZERO(&set);
  CPU_SET(which == Place::kFirst ? allowed.front() : allowed.back(), &set);
  require(sched_setaffinity(0, sizeof set, &set) == 0, "pin a thread");
}

void become(const char* name, Place place) {
  pthread_setname_np(pthread_self(), name);
  if (place.cpu != Place::kAny) pin(place.cpu);
  start_clocks(place.neighbour);
}

}  // namespace

std::jthread spawn(const char* name, std::function<void()> body, Place place) {
  return std::jthread([name, body = std::move(body), place] {
    become(name, place);
    body();
  });
}

Process::Process(const char* name, const std::function<void()>& body, Place place) : pid_(fork()) {
  require(pid_ >= 0, "fork");
  if (pid_ > 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  become(name, place);
  body();
  std::exit(0);
}

Process::~Process() {
  int status = 0;
  require(waitpid(pid_, &status, 0) == pid_ && status == 0, "finish a child process");
}

}  // namespace unseen
