// gevent and eventlet run many calls in turn on one thread, each in a greenlet. Like a coroutine,
// such a call then has a stretch for each turn.
#pragma once

namespace weft::python::probes {

void await_greenlets();
/// Follows the switches on this thread from now on, if one of those two has been imported.
void follow_greenlets();

}  // namespace weft::python::probes
