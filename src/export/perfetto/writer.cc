#include "export/perfetto/writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <tuple>

#include "base/error.h"
#include "base/progress.h"
#include "export/perfetto/kernel.h"
#include "export/perfetto/sources.h"

namespace weft::perfetto {
namespace {

constexpr size_t kEventsPerUpdate = 16'384;

struct Cursor {
  const Source* source;
  size_t index;
  Position position;

  bool operator<(const Cursor& other) const {
    return std::tie(position.ts, other.position.dur, source) <
           std::tie(other.position.ts, position.dur, other.source);
  }
};

void draw_in_order(std::span<const Source> sources) {
  std::vector<Cursor> cursors;
  size_t total = 0;
  for (const Source& source : sources) {
    if (source.size != 0) cursors.push_back({&source, 0, source.position(0)});
    total += source.size;
  }
  Progress progress("writing for Perfetto", total);
  for (size_t done = 0; done < total; ++done) {
    if (done % kEventsPerUpdate == 0) progress.update(done);
    const auto next = std::min_element(cursors.begin(), cursors.end());
    next->source->draw(next->index);
    if (++next->index == next->source->size) {
      cursors.erase(next);
    } else {
      next->position = next->source->position(next->index);
    }
  }
}

void avoid_negative_times(const Trace& trace, std::span<const Source> sources,
                          PacketWriter& packets) {
  Timestamp earliest = std::min(first_kernel_time(trace).value_or({}), Timestamp());
  for (const Source& source : sources) {
    if (source.size != 0) earliest = std::min(earliest, source.position(0).ts);
  }
  if (earliest == Timestamp()) return;
  warn(
      fmt::format("Perfetto has no negative times, so its 0 is this trace's {} ns", earliest.ns()));
  packets.count_from(earliest);
}

}  // namespace

void write_trace(const Trace& trace, const Diagnosis& diagnosis, const File& file) {
  PacketWriter packets(file);
  Timeline timeline(trace, packets);
  Layout layout(trace, timeline);
  Scene scene{trace, diagnosis, timeline, layout};
  // Of two events with the same times, the one from earlier in this list is the outer.
  for (const auto add : {add_recording, add_frames, add_critical_paths, add_tasks, add_slices})
    add(scene);

  avoid_negative_times(trace, scene.sources, packets);
  packets.write_clocks(trace.time_base, trace.start);
  write_kernel_tables(trace, layout, packets);
  draw_in_order(scene.sources);
  timeline.finish();
  packets.flush();
}

}  // namespace weft::perfetto
