#include "cli/preview.h"

#include <fcntl.h>

#include <algorithm>

#include "analysis/explain/functions/hot_spots.h"
#include "analysis/explain/index.h"
#include "base/error.h"
#include "capture/files/block_writer.h"
#include "import/load.h"
#include "trace/query/subjects.h"

namespace weft {
namespace {

/// About 100,000 of the kernel's events.
constexpr uint64_t kMostPreviewBytes = 512 * kKiB;

bool has_explanation(const Trace& trace) {
  if (!trace.frames.empty()) return true;
  const explain::Index index(trace, {});
  return !index.units.all.empty() || !explain::find_hot_spots(index).empty();
}

Window last_stretch_of(const std::string& path) {
  const File file = File::open(path, O_RDONLY);
  const uint64_t cut = file.size() - kMostPreviewBytes;
  uint64_t from_ns = 0;
  scan_blocks(file, [&](const format::BlockHeader& block, uint64_t offset) {
    if (block.clock == format::kTraceClock && offset + block.stored_bytes <= cut)
      from_ns = std::max(from_ns, block.end_ticks);
  });
  const Timestamp origin = load_trace({&path, 1}, {.to = 0}).origin;
  return {.from = std::max<Duration>(0, Timestamp(static_cast<int64_t>(from_ns)) - origin)};
}

}  // namespace

Preview Preview::of(const Trace& trace) {
  const ProcessId subject = find_main_subject(trace);
  return {std::string(subject ? trace.strings[trace.processes[subject].name] : ""),
          has_explanation(trace)};
}

Preview Preview::of_recording(LocalFiles& files, bool has_program_events) {
  const std::string& path = files.output().partial_path();
  const bool is_large = files.output().file().size() > kMostPreviewBytes;
  // So many events of a program's own repeat, and explain finds its loop.
  if (!files.can_split() || (is_large && has_program_events)) return {"", has_program_events};
  try {
    return of(load_trace({&path, 1}, is_large ? last_stretch_of(path) : Window()));
  } catch (const Error&) {
    return {};
  }
}

}  // namespace weft
