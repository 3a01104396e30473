// Turns the points that flows pass through into arrows.
#pragma once

#include <cstdint>
#include <vector>

#include "trace/builder.h"

namespace weft {

struct FlowStep {
  enum class Role : uint8_t {
    kStart,  // opens a new flow, even if one with its key is open
    kPass,   // goes on with the open flow, or opens one
    kEnd,    // several may follow one kStart, and each gets its arrow
  };
  /// How to find the slice, if neither `slice` nor `instant` is given.
  enum class Binding : uint8_t {
    kAround,  // the innermost on `track` at `ts`, and so one that starts just then
    kNext,    // the first to start at or after `ts`; else as kAround
  };

  /// Equal for the steps of one flow, and of others that reuse its id.
  uint64_t key = 0;
  /// The flow's number in the file, if it has one.
  MaybeInt trace_id;
  Timestamp ts;
  Role role{};
  Binding binding{};
  TrackId track;
  SliceId slice;
  InstantId instant;
};

/// Adds to `flows`, once all slices have their durations. Steps of one time keep their order. Ends
/// that have no partner are common, so they are counted without a warning.
void add_flows(std::vector<FlowStep> steps, TraceBuilder& builder);

}  // namespace weft
