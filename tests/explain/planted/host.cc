#include "host.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <new>
#include <system_error>

namespace planted {

void Host::Actor::ask(const Plant& what) {
  plant = what;
  is_busy = true;
  asked.release();
}

Host::Host(Accelerator& accelerator) : accelerator_(accelerator) {
  neighbour_ =
      new (mmap(nullptr, sizeof(Actor), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0))
          Actor;
  neighbour_id_ = fork();
  if (neighbour_id_ == 0) run_neighbour();

  // In the working folder, since one in memory would never block.
  file_ = open("planted.scratch", O_CREAT | O_WRONLY | O_DSYNC, 0600);
  if (file_ < 0) throw std::system_error(errno, std::generic_category(), "planted.scratch");
  unlink("planted.scratch");

  start_thread("housekeeper", [this] { keep_house(); });
  const pthread_t audio = start_thread("audio", [this] {
    audio_id_ = gettid();
    audio_.asked.acquire();
    compute(audio_.plant.ns);
    audio_.is_busy = false;
  });
  const sched_param priority{.sched_priority = 10};
  has_real_time_ = pthread_setschedparam(audio, SCHED_FIFO, &priority) == 0;
}

void Host::run_neighbour() {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_NAME, "neighbour");
  WEFT_INSTANT("app", "started");
  while (true) {
    neighbour_->asked.acquire();
    if (neighbour_->plant.cause == Cause::kForeignTask) {
      accelerator_.submit_bulk(neighbour_->plant.ns);
      neighbour_->answered.release();
    } else {
      compute(neighbour_->plant.ns);
      neighbour_->is_busy = false;
    }
  }
}

void Host::keep_house() {
  housekeeper_.asked.acquire();
  const std::lock_guard interpreter(interpreter_);
  const std::lock_guard cache(cache_);
  const Plant plant = housekeeper_.plant;
  housekeeper_.answered.release();
  if (plant.cause == Cause::kLockCompute) {
    WEFT_SCOPE("app", "compact");
    compute(plant.ns);
  } else {
    WEFT_SCOPE("app", "flush");
    sleep_for(plant.ns);
  }
}

void Host::spend(int64_t ns) {
  if (compute(ns) > ns + 200 * kUs) has_run_long_ = true;
}

/// Both are held to one CPU, or the scheduler would move one of them out of the way.
void Host::yield_to(Actor& hog, const Plant& plant) {
  cpu_set_t all;
  cpu_set_t one;
  sched_getaffinity(0, sizeof(all), &all);
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof(one), &one);
  sched_setaffinity(&hog == &audio_ ? audio_id_.load() : neighbour_id_, sizeof(one), &one);
  hog.ask(plant);
  while (hog.is_busy) sched_yield();
  sched_setaffinity(0, sizeof(all), &all);
}

void Host::write_through(int64_t ns) const {
  static const std::string block(4096, 'x');
  for (const int64_t end = now() + ns; now() < end;) {
    if (write(file_, block.data(), block.size()) < 0) std::abort();
  }
}

void Host::work(const char* name, int64_t ns) {
  WEFT_SCOPE_DYNAMIC("app", name);
  spend(ns);
}

void Host::preprocess(const Frame& frame) {
  WEFT_SCOPE("app", "preprocess");
  const Plant& plant = frame.plant;
  {
    WEFT_SCOPE("app", "resize");
    if (plant.cause == Cause::kRealTimeHog) yield_to(audio_, plant);
    if (plant.cause == Cause::kOrdinaryHog) yield_to(*neighbour_, plant);
    spend(400 * kUs + plant.at(Cause::kCompute) + plant.at(Cause::kSlowSpell));
  }
  WEFT_SCOPE("app", "normalise");
  if (plant.cause == Cause::kLockCompute || plant.cause == Cause::kLockSleep) {
    housekeeper_.ask(plant);
    housekeeper_.answered.acquire();
  }
  if (uses_interpreter_) interpreter_.lock();
  {
    const std::lock_guard lock(cache_);
  }
  spend(200 * kUs);
  if (uses_interpreter_) interpreter_.unlock();
  sleep_for(plant.at(Cause::kSleep));
  write_through(plant.at(Cause::kIo));
  if (plant.cause == Cause::kForeignTask) {
    neighbour_->ask(plant);
    neighbour_->answered.acquire();
  }
}

}  // namespace planted
