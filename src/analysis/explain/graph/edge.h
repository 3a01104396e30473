// The edges of the graph, and the rules that make them.
#pragma once

#include <string_view>

#include "analysis/explain/evidence.h"
#include "analysis/explain/lane.h"
#include "analysis/explain/units.h"

namespace weft::explain {

enum class EdgeKind : uint8_t { kWakeUp, kFlow, kHandOver, kDependency, kResource };

/// Why Weft believes in an edge. docs/explain.md describes each.
enum class Rule : uint8_t {
  // Into a thread.
  kWakeUp,
  kSocket,
  kThreadStart,
  kTimedWaits,
  kLock,
  kTaskWait,
  kPolling,
  kFlow,
  // Into a frame's work on a thread.
  kDue,
  kHandOver,
  kFork,
  kBatch,
  // Into a task.
  kSubmit,
  kDependency,
  kPromptStart,
  kBuffer,
  kEngine,
  kSerialEngines,
  kCollective
};

std::string_view name_of(EdgeKind kind);
std::string_view name_of(Rule rule);
EdgeKind kind_of(Rule rule);
Evidence evidence_of(Rule rule);

/// `to` could not come before `from`. Of several edges into one moment, the last to arrive is the
/// one that set its time.
struct Edge {
  Moment from;
  Moment to;
  /// From when on the lane of `to` did nothing but wait for that moment. A task waits from the
  /// end of its last run, and before its first from kMinTimestamp.
  Timestamp since;
  /// The frame that is handed over. None for an edge that holds whatever the lane works for.
  UnitId unit;
  Rule rule{};

  /// Whether the lane was already waiting when this arrived.
  bool was_awaited() const { return from.ts > since; }
};

}  // namespace weft::explain
