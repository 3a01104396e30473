#include "import/load.h"

#include <vector>

#include "import/merge/alignment.h"
#include "import/merge/merge.h"
#include "import/recordings.h"
#include "import/stacks/callsite_tree.h"
#include "import/tidy_up.h"

namespace weft {
namespace {

bool has_events(const Trace& trace) {
  bool any = !trace.tasks.empty();
  for_each_table(trace, [&]<typename Row>(auto, auto, const Table<Row>& table) {
    if constexpr (Timed<Row>) any = any || !table.empty();
  });
  return any;
}

Trace read(RecordingFiles& recording, Window window) {
  TidyingBuilder builder;
  // Each reader may move the origin, from which the window counts.
  const bool has_one_reader = recording.readings.size() == 1;
  for (auto& [format, reading] : recording.readings) {
    if (has_one_reader) reading.window = window;
    format->read(reading, builder);
    if (has_one_reader) window = reading.window;
  }
  if (recording.readings.begin()->first->is_own) return std::move(builder).finish(window);
  Trace trace = std::move(builder).finish_untidy(recording.first_path);
  if (!has_events(trace) && trace.warnings.empty()) {
    trace.warnings.push_back(recording.first_path + " holds no events");
  }
  cut_to_window(trace, window);
  return trace;
}

Trace read_all(std::span<RecordingFiles> recordings, const Window& window) {
  // The window counts from the origin, which is known only once all are in place.
  std::vector<merge::Part> parts;
  parts.reserve(recordings.size());
  for (RecordingFiles& recording : recordings) {
    parts.push_back(
        {.name = recording.first_path, .trace = read(recording, {}), .wish = recording.wish});
    parts.back().has_events = has_events(parts.back().trace);
  }
  merge::align(parts);
  return merge::combine(std::move(parts), window);
}

}  // namespace

Trace load_trace(std::span<const std::string> paths, const Window& window,
                 std::span<const ImportFormat> formats, std::span<const std::string> alignments) {
  const merge::Wishes wishes = merge::parse_alignments(alignments, paths);
  std::vector<RecordingFiles> recordings = gather_recordings(paths, formats, wishes);
  Trace trace = recordings.size() == 1 && wishes.empty() ? read(recordings.front(), window)
                                                         : read_all(recordings, window);
  if (paths.size() > 1) unite_binaries(trace);
  return trace;
}

}  // namespace weft
