#include "adapters/python/probes/event_loop.h"

#include <weft/weft.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <unordered_map>
#include <utility>

namespace weft::python::probes {
namespace {

/// A loop that spins states only a few polls in this time.
constexpr uint64_t kPollSpanNs = 1'000'000;

/// The callbacks that the end of a task has led to, until they run. One that is cancelled stays
/// until its address is used again.
struct Callbacks {
  /// For interpreters without a GIL. No Python code runs under it, so no thread forks meanwhile.
  std::mutex mutex;
  std::unordered_map<const void*, TaskEnd> causes;
};

/// Never freed, since a daemon thread may run during the exit.
Callbacks* scheduled = new Callbacks;
thread_local TaskEnd cause_of_callback;
/// Those that this thread has stated last, the oldest first.
thread_local std::array<uint64_t, 3> last_polls_ns;

}  // namespace

void note_end_of_task(const void* frame) { cause_of_callback = {frame, weft_now_ns()}; }

TaskEnd take_end_of_task() { return std::exchange(cause_of_callback, {}); }

void note_new_callback(const void* handle) {
  const std::scoped_lock lock(scheduled->mutex);
  if (cause_of_callback.frame != nullptr) {
    scheduled->causes[handle] = cause_of_callback;
  } else {
    scheduled->causes.erase(handle);
  }
}

void note_running_callback(const void* handle) {
  const std::scoped_lock lock(scheduled->mutex);
  const auto node = scheduled->causes.extract(handle);
  cause_of_callback = node ? node.mapped() : TaskEnd();
}

void state_poll() {
  const uint64_t now_ns = weft_now_ns();
  if (now_ns - last_polls_ns.front() < kPollSpanNs) return;
  *std::shift_left(last_polls_ns.begin(), last_polls_ns.end(), 1) = now_ns;
  WEFT_INSTANT("await.poll", "poll");
}

void forget_parents_callbacks() {
  cause_of_callback = {};
  scheduled = new Callbacks;
}

}  // namespace weft::python::probes
