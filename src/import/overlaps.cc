#include "import/overlaps.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <queue>
#include <vector>

#include "base/text.h"

namespace weft {
namespace {

/// The ends of the slices that are open on a track. Nearly all nest, and a stack is quicker.
class OpenSlices {
 public:
  /// Returns whether it outlasts one that is open.
  bool add(Timestamp ts, Timestamp end) {
    while (!nested_.empty() && nested_.back() <= ts) nested_.pop_back();
    while (!outlasted_.empty() && outlasted_.top() <= ts) outlasted_.pop();
    for (; !nested_.empty() && nested_.back() < end; nested_.pop_back()) {
      outlasted_.push(nested_.back());
    }
    nested_.push_back(end);
    return !outlasted_.empty() && outlasted_.top() < end;
  }

 private:
  std::vector<Timestamp> nested_;
  std::priority_queue<Timestamp, std::vector<Timestamp>, std::greater<>> outlasted_;
};

/// Quickly. The first slice that overlaps another begins before the last of its depth has ended.
bool all_slices_nest(const Trace& trace) {
  std::vector<std::vector<Timestamp>> ends(trace.tracks.size());
  for (const Slice slice : trace.slices.rows()) {
    std::vector<Timestamp>& by_depth = ends[slice.track_id.index()];
    if (slice.depth >= by_depth.size()) by_depth.resize(slice.depth + 1, kMinTimestamp);
    if (std::exchange(by_depth[slice.depth], slice.ts + slice.dur) > slice.ts) return false;
  }
  return true;
}

}  // namespace

void note_overlaps(Trace& trace, const std::string& file) {
  if (all_slices_nest(trace)) return;
  std::vector<OpenSlices> open(trace.tracks.size());
  int64_t overlaps = 0;
  uint64_t on_threads = 0;
  SliceId first;
  for (const SliceId id : trace.slices.ids()) {
    const Slice slice = trace.slices[id];
    if (!open[slice.track_id.index()].add(slice.ts, slice.ts + slice.dur)) continue;
    ++overlaps;
    if (trace.tracks[slice.track_id].kind == TrackKind::kThread && on_threads++ == 0) first = id;
  }
  if (overlaps == 0) return;
  trace.stats.add({trace.strings.intern(kOverlapsStat), overlaps});
  if (!first) return;
  const std::string sentence = to_utf8(fmt::format(
      ": kept {} that partly overlap{} another on a thread, from {} at {}; sums of durations "
      "count that time twice",
      format_count(on_threads, "slice"), on_threads == 1 ? "s" : "",
      trace.strings[trace.slices[first].name].substr(0, 200),
      format_duration(trace.slices[first].ts - trace.origin)));
  // An export brings along the warning of the file that it was made from.
  std::erase_if(trace.warnings, [&](const std::string& old) { return old.ends_with(sentence); });
  trace.warnings.push_back(to_utf8(file) + sentence);
}

}  // namespace weft
