#include <algorithm>
#include <span>

#include "analysis/groups.h"
#include "analysis/summary/summary.h"
#include "trace/query/usual_deadline.h"
#include "trace/query/watched.h"

namespace weft {
namespace {

void measure_pace(const Trace& trace, std::span<const FrameId> ids, StreamSummary& stream) {
  std::vector<Beat> begins;
  for (const FrameId id : ids) {
    const Frame frame = trace.frames[id];
    if (frame.status != FrameStatus::kDropped) begins.push_back({frame.ts, frame.begin_utid});
  }
  const Pace pace = pace_of(trace, begins);
  stream.rate_hz = pace.rate_hz;
  if (pace.periods.size() > 1) stream.period_jitter = standard_deviation(pace.periods);
}

void measure_durations(const Table<Frame>& frames, std::span<const FrameId> ids,
                       StreamSummary& stream) {
  std::vector<Duration> durations;
  FrameId worst;
  UsualDeadline deadline;
  for (const FrameId id : ids) {
    const Frame frame = frames[id];
    if (frame.status != FrameStatus::kOk && frame.status != FrameStatus::kMissed) continue;
    deadline.add(frame.deadline_ns);
    durations.push_back(*frame.dur);
    if (!worst || *frame.dur > *frames[worst].dur) worst = id;
  }
  if (!worst) return;
  stream.deadline = deadline.get();
  stream.worst_frame = frames[worst].number;
  stream.worst_ts = frames[worst].ts;
  if (durations.size() > 1) stream.jitter = standard_deviation(durations);
  stream.duration = spread_of(durations);
}

}  // namespace

std::vector<StreamSummary> summarise_streams(const Trace& trace) {
  const Table<Frame>& frames = trace.frames;
  std::vector<StreamSummary> streams;
  for (const auto& ids : group_rows(frames, [](const Frame& frame) { return frame.stream; })) {
    const auto count = [&](FrameStatus status) -> uint64_t {
      return std::ranges::count(ids, status, [&](FrameId id) { return frames[id].status; });
    };
    StreamSummary stream{.name = trace.strings[frames[ids.front()].stream],
                         .frames = ids.size(),
                         .missed = count(FrameStatus::kMissed),
                         .dropped = count(FrameStatus::kDropped),
                         .incomplete = count(FrameStatus::kIncomplete)};
    measure_pace(trace, ids, stream);
    measure_durations(frames, ids, stream);
    streams.push_back(stream);
  }
  return streams;
}

}  // namespace weft
