// In which calls a frame was suspended, as its producer has stated. See trace/await_facts.h.
//
// A frame with tasks awaits several things at once. Only one of them sets its time: the await that
// ended last before the frame went on. So this follows the frame back from its end, into each task
// whose end it waited for.
#pragma once

#include "analysis/explain/units.h"
#include "trace/query/buckets.h"
#include "trace/trace.h"

namespace weft::explain {

class Index;

struct AwaitPlace {
  Timestamp ts;
  Timestamp end;
  CallsiteId stack;
};

/// By unit, in order of time. Those of a unit do not overlap.
Buckets<AwaitPlace> find_await_places(const Index& index);

/// The await that set the frame's time just before `ts`, if that is stated.
const AwaitPlace* find_place_before(const Index& index, UnitId unit, Timestamp ts);

/// By thread, in order: when its event loop looked for timers and I/O that were due.
Buckets<Timestamp> find_loop_polls(const Trace& trace);

}  // namespace weft::explain
