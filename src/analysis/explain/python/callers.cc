#include "analysis/explain/python/callers.h"

namespace weft::explain {

const Waiter* python_caller_of(const Index& index, const Activity& activity) {
  if (activity.waiter == nullptr || index.runs_python(activity.thread)) return nullptr;
  const Stacks& stacks = index.stacks;
  for (const Waiter* waiter = activity.waiter; waiter != nullptr; waiter = waiter->next) {
    const bool is_in_library =
        stacks.python.innermost(waiter->stack) && !stacks.innermost_own(waiter->stack);
    if (index.runs_python(waiter->thread) && !is_in_library) return waiter;
  }
  return nullptr;
}

}  // namespace weft::explain
