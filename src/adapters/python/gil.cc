// Waits for the GIL, and who gives it up meanwhile, as trace/lock_facts.h has them.
//
// The GIL is a flag under a mutex, with two condition variables. A thread that gives it up signals
// one, which the others wait for. A thread that has got it signals the other. So the interpreter's
// calls of the C library show everything, and no version's structures need be known.
#include "adapters/python/gil.h"

#include <pthread.h>
#include <weft/weft.h>

#include <atomic>
#include <optional>
#include <vector>

#include "adapters/python/cpython.h"
#include "adapters/python/parts.h"
#include "adapters/python/thread_names.h"

namespace weft::python {
namespace {

int (*plain_signal)(pthread_cond_t*);
int (*plain_timed_wait)(pthread_cond_t*, pthread_mutex_t*, const timespec*);

pthread_cond_t* gil_released;
pthread_cond_t* gil_taken;
/// Under the GIL's mutex, which the interpreter holds at each of these calls.
int gil_waiters;
thread_local std::optional<weft_scope> gil_wait;
std::atomic<bool> keeps_spans;
thread_local SpansWithoutGil spans_without_gil;
thread_local size_t spans_begun;

void note_gil_given_up() {
  if (!keeps_spans.load(std::memory_order_relaxed)) return;
  spans_without_gil[++spans_begun % spans_without_gil.size()] = {
      .begin_ns = static_cast<int64_t>(weft_now_ns())};
}

void note_gil_wanted() {
  if (!keeps_spans.load(std::memory_order_relaxed)) return;
  int64_t& end_ns = spans_without_gil[spans_begun % spans_without_gil.size()].end_ns;
  if (end_ns == 0) end_ns = static_cast<int64_t>(weft_now_ns());
}

int timed_wait(pthread_cond_t* condition, pthread_mutex_t* mutex, const timespec* until) {
  if (condition == gil_released && !gil_wait) {
    note_gil_wanted();
    ++gil_waiters;
    gil_wait = WEFT_BEGIN("lock.wait", "GIL");
  }
  return plain_timed_wait(condition, mutex, until);
}

int signal_one(pthread_cond_t* condition) {
  if (condition == gil_released) {
    if (gil_waiters > 0) WEFT_INSTANT("lock.release", "GIL");
    note_gil_given_up();
  } else if (condition == gil_taken) {
    note_gil_wanted();
    if (gil_waiters > 0 && gil_wait) {
      --gil_waiters;
      weft_scope_end(*std::exchange(gil_wait, std::nullopt));
    }
    repeat_thread_name();
  }
  return plain_signal(condition);
}

/// Gives the GIL up and takes it again, to see what is signalled. A build without one signals none.
std::vector<pthread_cond_t*> find_conditions(WeftReplaceImport replace_import) {
  static std::vector<pthread_cond_t*>* found;
  std::vector<pthread_cond_t*> conditions;
  found = &conditions;
  const auto note = +[](pthread_cond_t* condition) {
    found->push_back(condition);
    return plain_signal(condition);
  };
  void* plain = replace_import("pthread_cond_signal", reinterpret_cast<void*>(note));
  if (plain != nullptr) {
    plain_signal = reinterpret_cast<decltype(plain_signal)>(plain);
    PyEval_RestoreThread(PyEval_SaveThread());
    replace_import("pthread_cond_signal", plain);
  }
  found = nullptr;
  return conditions;
}

}  // namespace

SpansWithoutGil latest_spans_without_gil() { return spans_without_gil; }

void keep_spans_without_gil() { keeps_spans = true; }

void watch_gil(WeftReplaceImport replace_import) {
  const std::vector<pthread_cond_t*> conditions = find_conditions(replace_import);
  if (conditions.size() != 2) return;
  gil_released = conditions[0];
  gil_taken = conditions[1];
  pthread_atfork(nullptr, nullptr, [] { gil_waiters = 0; });
  replace_import("pthread_cond_signal", reinterpret_cast<void*>(signal_one));
  plain_timed_wait = reinterpret_cast<decltype(plain_timed_wait)>(
      replace_import("pthread_cond_timedwait", reinterpret_cast<void*>(timed_wait)));
}

}  // namespace weft::python
