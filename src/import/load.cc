#include "import/load.h"

#include <vector>

#include "import/merge/alignment.h"
#include "import/merge/merge.h"
#include "import/overlaps.h"
#include "import/recordings.h"
#include "import/text/reader.h"
#include "import/tidy_up.h"
#include "import/weft/reader.h"
#include "trace/builder.h"

namespace weft {
namespace {

bool has_events(const Trace& trace) {
  bool any = !trace.tasks.empty();
  for_each_table(trace, [&]<typename Row>(auto, auto, const Table<Row>& table) {
    if constexpr (Timed<Row>) any = any || !table.empty();
  });
  return any;
}

Trace read_foreign(const RecordingFiles& recording, const Window& window) {
  TraceBuilder builder;
  recording.format->read(recording.paths, builder);
  give_rows_own_args(builder);
  drop_repeated_dependencies(builder.trace());
  Trace trace = std::move(builder).finish();
  drop_empty_async_tracks(trace);
  note_overlaps(trace, recording.paths.front());
  if (!has_events(trace) && trace.warnings.empty()) {
    trace.warnings.push_back(recording.paths.front() + " holds no events");
  }
  cut_to_window(trace, window);
  return trace;
}

Trace read(const RecordingFiles& recording, const Window& window) {
  if (recording.format != nullptr) return read_foreign(recording, window);
  TraceBuilder builder;
  if (recording.text_logs.empty()) {
    const Window kept = read_weft_files(recording.weft_files, window, builder);
    return std::move(builder).finish(kept);
  }
  // A log may move the origin, from which the window counts.
  if (!recording.weft_files.empty()) read_weft_files(recording.weft_files, Window(), builder);
  text::read_text_logs(recording.text_logs, builder);
  return std::move(builder).finish(window);
}

}  // namespace

Trace load_trace(std::span<const std::string> paths, const Window& window,
                 std::span<const ImportFormat> formats, std::span<const std::string> alignments) {
  const merge::Wishes wishes = merge::parse_alignments(alignments, paths);
  const std::vector<RecordingFiles> recordings = gather_recordings(paths, formats, wishes);
  if (recordings.size() == 1 && wishes.empty()) return read(recordings.front(), window);

  // The window counts from the origin, which is known only once all are in place.
  std::vector<merge::Part> parts;
  parts.reserve(recordings.size());
  for (const RecordingFiles& recording : recordings) {
    parts.push_back(
        {.name = recording.paths.front(), .trace = read(recording, {}), .wish = recording.wish});
    parts.back().has_events = has_events(parts.back().trace);
  }
  merge::align(parts);
  return merge::combine(std::move(parts), window);
}

}  // namespace weft
