#include "cli/preview.h"

#include <fcntl.h>

#include <algorithm>

#include "analysis/explain/functions/hot_spots.h"
#include "analysis/explain/index.h"
#include "base/error.h"
#include "capture/files/block_writer.h"
#include "import/load.h"
#include "trace/query/python.h"
#include "trace/query/subjects.h"

namespace weft {
namespace {

/// About 100,000 events. These are bytes before compression, since a small file may hold millions.
constexpr uint64_t kMostPreviewBytes = 2 * kMiB;

uint64_t raw_bytes_of(const File& file) {
  uint64_t bytes = 0;
  scan_blocks(file, [&](const format::BlockHeader& block, uint64_t) { bytes += block.raw_bytes; });
  return bytes;
}

/// What follows the first `skipped_bytes` of a recording.
Window last_stretch_of(const std::string& path, uint64_t skipped_bytes) {
  uint64_t bytes = 0;
  uint64_t from_ns = 0;
  scan_blocks(File::open(path, O_RDONLY), [&](const format::BlockHeader& block, uint64_t) {
    bytes += block.raw_bytes;
    if (block.clock == format::kTraceClock && bytes <= skipped_bytes)
      from_ns = std::max(from_ns, block.end_ticks);
  });
  const Timestamp origin = load_trace({&path, 1}, {.to = 0}).origin;
  return {.from = std::max<Duration>(0, Timestamp(static_cast<int64_t>(from_ns)) - origin)};
}

}  // namespace

Preview Preview::of(const Trace& trace) {
  const ProcessId subject = find_main_subject(trace);
  const std::string program(subject ? trace.strings[trace.processes[subject].name] : "");
  if (!trace.frames.empty()) return {program, true};
  const explain::Index index(trace, {});
  if (!index.units.all.empty()) return {program, true};
  return {program, !explain::find_hot_spots(index).empty(), advise_on_python_frames(trace)};
}

Preview Preview::of_recording(LocalFiles& files, bool has_program_events) {
  if (!files.can_split()) return {"", has_program_events};
  const std::string& path = files.output().partial_path();
  try {
    const uint64_t bytes = raw_bytes_of(File::open(path, O_RDONLY));
    if (bytes <= kMostPreviewBytes) return of(load_trace({&path, 1}, {}));
    // So many events of a program's own repeat, and explain finds its loop.
    if (has_program_events) return {"", true};
    return of(load_trace({&path, 1}, last_stretch_of(path, bytes - kMostPreviewBytes)));
  } catch (const Error&) {
    return {};
  }
}

}  // namespace weft
