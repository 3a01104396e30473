#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "import/common/flows.h"
#include "import/json/event.h"

namespace weft::json {

/// A step of a flow, with what a producer's own rules may ask about it.
struct FlowEvent {
  FlowStep step;
  uint64_t id_key = 0;        // stands for the id alone
  uint64_t nameless_key = 0;  // and this for all of the step's key but the name
  StringId category;
  ArgSetId args;
};

/// For the phases s, t and f.
FlowEvent flow_event(const Event& event, Timestamp ts, TrackId track);

/// Adds the step of a slice or instant that has a bind_id. `place` tells which, and when.
void add_bound_flow_event(const Event& event, FlowStep place, std::vector<FlowEvent>& events);

/// Makes the arrows. `settled` has the track that each draft became.
void join_flow_events(std::vector<FlowEvent> events, std::span<const TrackId> settled,
                      TraceBuilder& builder);

}  // namespace weft::json
