#include "analysis/explain/python/waits.h"

namespace weft::explain {

bool waits_for_events(const Stacks& stacks, CallsiteId stack) {
  return stacks.has_native_call(stack, {"epoll_wait", "epoll_pwait"});
}

bool waits_for_thread(const Stacks& stacks, CallsiteId stack) {
  return stacks.has_native_call(stack, {"sem_wait", "sem_clockwait", "PyThread_acquire_lock"});
}

// The interpreter has condition variables for nothing else.
std::string_view lock_in(const Stacks& stacks, CallsiteId stack) {
  std::string_view lock;
  stacks.for_each_call(stack, [&](CallsiteId call) {
    if (stacks.name_of(call).find("pthread_cond_") != std::string_view::npos &&
        stacks.python.is_interpreter(stacks.caller_of(call)))
      lock = "GIL";
  });
  return lock;
}

}  // namespace weft::explain
