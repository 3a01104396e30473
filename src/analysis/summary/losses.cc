#include <algorithm>
#include <utility>

#include "analysis/groups.h"
#include "analysis/summary/summary.h"
#include "trace/parts.h"

namespace weft {

std::vector<LossSummary> summarise_losses(const Trace& trace) {
  const auto key_of = [](const Loss& loss) { return std::pair(loss.source, loss.reason); };
  std::vector<LossSummary> summaries;
  for (const auto& ids : group_rows(trace.losses, key_of)) {
    const Loss first = trace.losses[ids.front()];
    LossSummary summary{.source = trace.strings[first.source],
                        .reason = first.reason,
                        .gaps = ids.size(),
                        .start = first.ts,
                        .end = first.ts};
    for (const Id<Loss> id : ids) {
      const Loss loss = trace.losses[id];
      if (!loss.events) ++summary.uncounted_gaps;
      summary.events = saturating_add(summary.events, loss.events.value_or(0));
      summary.end = std::max(summary.end, loss.ts + loss.dur);
    }
    summaries.push_back(summary);
  }
  return summaries;
}

std::set<std::string_view> parts_not_read(const Trace& trace) {
  std::set<std::string_view> sides;
  for (const Metadata fact : trace.metadata.rows()) {
    if (trace.strings[fact.name] == kPartsNotReadKey) sides.insert(trace.strings[fact.value]);
  }
  return sides;
}

std::string_view remedy_for(LossReason reason, std::string_view source) {
  if (source == kMissingPartSource)
    return "a part is not among the files; name all of them, with any that is recovered or partial";
  if (source.starts_with("core ") || source.starts_with("device ")) {
    if (reason == LossReason::kBufferFull || reason == LossReason::kOverwritten)
      return "the device's buffer was full; give it a larger one, stream it, or switch busy events "
             "off";
    if (reason == LossReason::kCut) return "the device's memory was wiped before it had been read";
    if (reason == LossReason::kDamaged) return "something wrote over the device's buffer";
  }
  switch (reason) {
    case LossReason::kBufferFull:
      return "the buffer was full; with weft record, try a larger --buffer, or --disable busy "
             "events";
    case LossReason::kOverwritten:
      return "the ring keeps only the newest events; with weft record, try a larger --buffer, or "
             "--mode stream";
    case LossReason::kSignalHandler:
      return "a signal handler traced while its thread was writing; trace outside the handler";
    case LossReason::kTooDeep:
      return "scopes were nested too deeply; look for a missing end, or --disable a recursive "
             "scope";
    case LossReason::kNoBuffer:
      return "the process got no buffer; free space in /dev/shm, or try a smaller --buffer";
    case LossReason::kDamaged: return "that part of the recording is damaged; copy it again";
    case LossReason::kCut:
      return "the file ends early; copy it again, or let the recorder finish next time";
    case LossReason::kKernelOverrun:
      return "the kernel's buffer was full; with weft record, try a larger --kernel-buffer, or "
             "fewer --sources";
    case LossReason::kNotReported:
      if (source.starts_with("probe of ")) {
        return "calls of this function are missing: its probe was not yet in place, or was "
               "switched "
               "off since it was called too often";
      }
      return "a library had not reported them, such as ONNX Runtime its operators or OpenCL its "
             "last "
             "runs; any log lines of it say why";
    case LossReason::kUnknown: break;
  }
  return "the recording gives no reason";
}

}  // namespace weft
