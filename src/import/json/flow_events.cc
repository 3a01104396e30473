#include "import/json/flow_events.h"

#include <functional>

#include "base/hash_map.h"
#include "base/number.h"
#include "import/json/decimal.h"

namespace weft::json {
namespace {

using Role = FlowStep::Role;

/// Ids are any text, and there may be millions, so 64 bits of a hash stand for each.
uint64_t extend_key(uint64_t key, std::string_view text) {
  constexpr uint64_t kOddMultiplier = 0x9e3779b97f4a7c15;
  return key * kOddMultiplier + std::hash<std::string_view>()(text);
}

MaybeInt number_of(std::string_view id) {
  if (!id.starts_with("0x")) return parse_integer(id);
  const auto number = parse_as<uint64_t>(id.substr(2), 16);
  return number ? static_cast<int64_t>(*number) : MaybeInt();
}

bool is_set(std::string_view flag) { return !flag.empty() && flag != "false" && flag != "0"; }

/// Some writers tell flows of one id apart by name, and others name each step differently. So the
/// name counts only where it has both a start and a later step.
void forget_unmatched_names(std::span<FlowEvent> events) {
  struct Seen {
    bool start = false;
    bool other = false;
  };
  HashMap<uint64_t, Seen> names(events.size());
  for (const FlowEvent& event : events) {
    Seen& seen = names[event.step.key];
    (event.step.role == Role::kStart ? seen.start : seen.other) = true;
  }
  for (FlowEvent& event : events) {
    const Seen seen = names[event.step.key];
    if (!seen.start || !seen.other) event.step.key = event.nameless_key;
  }
}

}  // namespace

FlowEvent flow_event(const Event& event, Timestamp ts, TrackId track) {
  const uint64_t id_key = extend_key(0, event.id);
  uint64_t key = extend_key(extend_key(id_key, event.category), event.id_scope);
  if (event.id_reach == IdReach::kLocal) key = extend_key(key, event.pid);

  const Role role = event.phase == "s"   ? Role::kStart
                    : event.phase == "t" ? Role::kPass
                                         : Role::kEnd;
  const bool binds_to_next = role == Role::kEnd && event.binding_point != "e";
  return {.step = {.key = extend_key(key, event.name),
                   .trace_id = number_of(event.id),
                   .ts = ts,
                   .role = role,
                   .binding = binds_to_next ? FlowStep::Binding::kNext : FlowStep::Binding::kAround,
                   .track = track},
          .id_key = id_key,
          .nameless_key = key};
}

void add_bound_flow_event(const Event& event, FlowStep place, std::vector<FlowEvent>& events) {
  const bool arrives = is_set(event.flow_in);
  const bool leaves = is_set(event.flow_out);
  if (!arrives && !leaves) return;
  place.key = extend_key(0, event.bind_id);
  place.trace_id = number_of(event.bind_id);
  place.role = !arrives ? Role::kStart : leaves ? Role::kPass : Role::kEnd;
  events.push_back({.step = place, .id_key = place.key, .nameless_key = place.key});
}

void join_flow_events(std::vector<FlowEvent> events, std::span<const TrackId> settled,
                      TraceBuilder& builder) {
  forget_unmatched_names(events);
  std::vector<FlowStep> steps;
  steps.reserve(events.size());
  for (const FlowEvent& event : events) {
    FlowStep& step = steps.emplace_back(event.step);
    if (step.track) step.track = settled[step.track.index()];
  }
  events = std::vector<FlowEvent>();
  add_flows(std::move(steps), builder);
}

}  // namespace weft::json
