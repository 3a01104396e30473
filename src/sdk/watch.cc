#include "sdk/watch.h"

#include <string.h>
#include <weft/weft.h>

#include "format/rules.h"
#include "sdk/requests.h"

namespace weft::sdk {
namespace {

using namespace format;

bool is_waiting(const Control& control, const Watch& watch, Watch::Kind kind) {
  const bool is_start = &watch == &control.orders.start;
  return load<kAcquire>(watch.kind) == kind && load<kRelaxed>(control.stopped_ns) == 0 &&
         (!is_start || load<kRelaxed>(control.started_ns) == 0);
}

}  // namespace

bool awaits_event(const Buffer& buffer) {
  return is_waiting(buffer.control(), buffer.control().orders.start, Watch::kEvent);
}

bool watches_events(const Buffer& buffer) {
  return awaits_event(buffer) ||
         is_waiting(buffer.control(), buffer.control().orders.stop, Watch::kEvent);
}

bool count_event(const Buffer& buffer, const char* category, const char* name, bool wanted) {
  Control& control = buffer.control();
  const auto count = [&](const Watch& watch, uint64_t& seen, auto reach) {
    // An event that is named counts even if it is not recorded.
    if (!is_waiting(control, watch, Watch::kEvent) ||
        (!wanted && strcmp(watch.pattern, "*") == 0) ||
        !event_matches(watch.pattern, sizeof watch.pattern, category, name)) {
      return false;
    }
    if (fetch_add(seen, 1) + 1 >= watch.number) reach(buffer);
    return true;
  };
  const bool may_start = count(control.orders.start, control.start_events, reach_start);
  return count(control.orders.stop, control.stop_events, reach_stop) || may_start;
}

void watch_frame_begin(const Buffer& buffer, uint64_t id, uint64_t number) {
  Control& control = buffer.control();
  const auto is_due = [&](const Watch& watch) {
    return is_waiting(control, watch, Watch::kFrame) && number >= watch.number;
  };
  if (is_due(control.orders.start)) reach_start(buffer);
  if (is_due(control.orders.stop)) replace(control.stop_frame, 0, id);
}

void watch_frame_end(const Buffer& buffer, uint64_t id) {
  if (load<kRelaxed>(buffer.control().stop_frame) == id) reach_stop(buffer);
}

void reach_start(const Buffer& buffer) {
  start_recording(buffer, weft_now_ns());
  wake_recorder();
}

// Woken now, the recorder might take the CPU before the last event is written.
void reach_stop(const Buffer& buffer) { stop_recording(buffer, weft_now_ns()); }

}  // namespace weft::sdk
