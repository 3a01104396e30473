#include "adapters/opencl/watcher.h"

#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <ctime>

#include "adapters/opencl/futex.h"
#include "adapters/opencl/tracker.h"

namespace weft::opencl {
namespace {

/// A program that is killed loses the runs of this long at most.
constexpr timespec kLookInterval{.tv_nsec = 50'000'000};
constexpr int kIdleLooksBeforeSleep = 20;
/// An exit waits for the last look for up to this many intervals.
constexpr int kIntervalsAtExit = 20;
/// A program that locks its memory pays for all of it.
constexpr size_t kStackBytes = 512 << 10;

enum class Watcher : uint32_t { kNotStarted, kLooking, kAsleep, kExiting, kGone };

/// A futex, since `exit` may be called by a signal handler, where no lock is safe.
std::atomic<Watcher> watcher_state;

/// The program's threads that have used the layer, and are still there. A process whose `main` ends
/// by pthread_exit lasts as long as any thread, so the watcher must not outlive them for long.
std::atomic<uint32_t> users;
pthread_key_t user_key;
bool has_user_key;
[[gnu::tls_model("initial-exec")]] thread_local bool is_user = false;

bool change_state(Watcher from, Watcher to) {
  return watcher_state.compare_exchange_strong(from, to);
}

bool look() {
  bool busy = true;
  unnoticed([&] { busy = tracker().look_for_runs(); });
  return busy;
}

/// The next user starts another.
bool retire() {
  if (!change_state(Watcher::kLooking, Watcher::kNotStarted)) return false;
  // One may have come just before the change.
  return users == 0 || !change_state(Watcher::kNotStarted, Watcher::kLooking);
}

void* watch(void*) {
  pthread_setname_np(pthread_self(), "weft-opencl");
  for (int idle_looks = 0, lonely_looks = 0;;) {
    wait_while(watcher_state, Watcher::kLooking, &kLookInterval);
    if (watcher_state == Watcher::kExiting) break;
    idle_looks = look() ? 0 : idle_looks + 1;
    lonely_looks = users == 0 ? lonely_looks + 1 : 0;
    if (lonely_looks > (idle_looks != 0 ? 0 : kIdleLooksBeforeSleep) && retire()) return nullptr;
    if (idle_looks < kIdleLooksBeforeSleep || !change_state(Watcher::kLooking, Watcher::kAsleep)) {
      continue;
    }
    // A command may have come, or the last user gone, just before the change.
    if (look() || users == 0) change_state(Watcher::kAsleep, Watcher::kLooking);
    while (watcher_state == Watcher::kAsleep) wait_while(watcher_state, Watcher::kAsleep, nullptr);
    idle_looks = 0;
  }
  unnoticed([] { tracker().look_for_last_runs(); });
  watcher_state = Watcher::kGone;
  wake(watcher_state);
  return nullptr;
}

// The thread that exits may hold a lock of ours or of the driver's, so it leaves the work to the
// watcher. This runs before the destructors that the driver had registered by its first queue.
void stop_watcher() {
  Watcher state = watcher_state;
  do {
    if (state == Watcher::kGone || state == Watcher::kNotStarted) return;
  } while (!watcher_state.compare_exchange_weak(state, Watcher::kExiting));
  wake(watcher_state);
  for (int i = 0; i < kIntervalsAtExit && watcher_state == Watcher::kExiting; ++i) {
    wait_while(watcher_state, Watcher::kExiting, &kLookInterval);
  }
}

// The program may close its OpenCL library while we hold events.
void keep_driver_loaded() {
  Dl_info library{};
  if (dladdr(reinterpret_cast<void*>(driver.clGetEventProfilingInfo), &library) != 0) {
    dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  }
}

bool start_thread() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  // It inherits this mask, and so takes none of the program's signals.
  sigset_t all;
  sigset_t programs;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &programs);
  pthread_t thread{};
  const bool started = pthread_create(&thread, &attributes, watch, nullptr) == 0;
  pthread_sigmask(SIG_SETMASK, &programs, nullptr);
  pthread_attr_destroy(&attributes);
  return started;
}

void forget_user(void*) {
  is_user = false;
  if (--users == 0 && change_state(Watcher::kAsleep, Watcher::kLooking)) wake(watcher_state);
}

void prepare_for_process() {
  keep_driver_loaded();
  has_user_key = pthread_key_create(&user_key, forget_user) == 0;
  pthread_atfork([] { tracker().before_fork(); }, [] { tracker().after_fork(false); },
                 [] {
                   watcher_state = Watcher::kGone;
                   tracker().after_fork(true);
                 });
  std::atexit(stop_watcher);
}

void count_user() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, prepare_for_process);
  is_user = true;
  ++users;
  if (has_user_key) pthread_setspecific(user_key, &users);
}

}  // namespace

void rouse_watcher() {
  if (!is_user) [[unlikely]] {
    count_user();
  }
  if (watcher_state == Watcher::kLooking) [[likely]] {
    return;
  }
  if (change_state(Watcher::kAsleep, Watcher::kLooking)) return wake(watcher_state);
  if (change_state(Watcher::kNotStarted, Watcher::kLooking) && !start_thread())
    watcher_state = Watcher::kGone;
}

}  // namespace weft::opencl
