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
  for (CallsiteId call = stacks.top_of(stack); call && !stacks.python.has(call);
       call = stacks.caller_of(call)) {
    if (stacks.name_of(call).find("pthread_cond_") != std::string_view::npos &&
        stacks.python.is_interpreter(stacks.caller_of(call)))
      return "GIL";
  }
  return "";
}

bool is_lock_wait(const Index& index, const ThreadState& sleep) {
  return index.locks.wait_around(sleep) ||
         (index.runs_python(sleep.utid) &&
          !lock_in(index.stacks, index.stacks.blocked_in(sleep)).empty());
}

}  // namespace weft::explain
