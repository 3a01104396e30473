// --per and --probe, for Python's functions.
#include <pthread.h>

#include "adapters/python/parts.h"
#include "adapters/python/probes/calls.h"
#include "adapters/python/probes/greenlets.h"
#include "adapters/python/probes/hooks.h"
#include "adapters/python/scripts.h"

namespace weft::python {

void watch_calls() {
  if (!probes::read_wishes()) return;
  pthread_atfork(nullptr, nullptr, probes::forget_parents_calls);
  probes::await_greenlets();
  if (!(minor_version() < 12 ? probes::hook_evaluation() : probes::start_monitoring()))
    give_up_on("what --per or --probe names");
}

}  // namespace weft::python
