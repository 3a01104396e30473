// The content of a run's sectioned CSV files, before it is made into the rows of a trace.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <utility>
#include <vector>

#include "trace/rows.h"

namespace weft::xrt {

/// Where in XRT an event was recorded. Of the host's APIs, each is built on those after it.
enum class Layer : uint8_t { kOpenCl, kLowOverhead, kNative, kHal, kUser, kDevice };

enum class SpanKind : uint8_t {
  kCall,
  kRead,
  kWrite,
  kCopy,
  kEnqueue,
  kMarker,
  kRange,
  kExecution,
  kUnitStall,
  kPortActivity,
  kLinkState,  // a stream's link is stalled or starved
  kUnknown,
};

/// A row of the STRUCTURE section. What is unknown is none.
struct Row {
  StringId name;
  /// With the unit and the port that it lies in.
  StringId full_name;
  StringId device;
  StringId kernel;
  StringId unit;
};

struct Span {
  uint64_t id = 0;
  uint64_t end_id = 0;
  Timestamp ts;
  Timestamp end;
  SpanKind kind{};
  Layer layer{};
  /// What the compute unit waits for, if this holds it up.
  StallKind stall{};
  bool incomplete = false;
  StringId name;
  ArgSetId args;
  Row row;
  // Once they are made.
  SliceId slice;
  TaskId task;

  bool is_transfer() const {
    return kind == SpanKind::kRead || kind == SpanKind::kWrite || kind == SpanKind::kCopy;
  }

  Slice to_slice(TrackId track, StringId category) const {
    return {.ts = ts,
            .dur = end - ts,
            .name = name,
            .category = category,
            .track_id = track,
            .incomplete = incomplete,
            .arg_set_id = args};
  }
};

/// What the files say of the hardware, whether or not it was traced.
struct Design {
  std::set<StringId> devices;
  std::set<StringId> kernels;
  /// Compute units that were built without monitors.
  std::set<StringId> untraced_units;
};

struct Spans {
  std::vector<Span> all;
  /// The id of one span's end, and that of the start of a span that waited for it.
  std::vector<std::pair<uint64_t, uint64_t>> dependencies;
  Design design;

  std::vector<Span*> where(auto is_wanted) {
    std::vector<Span*> found;
    for (Span& span : all) {
      if (std::invoke(is_wanted, span)) found.push_back(&span);
    }
    return found;
  }
  std::vector<Span*> of_kind(SpanKind kind) {
    return where([kind](const Span& span) { return span.kind == kind; });
  }
};

}  // namespace weft::xrt
