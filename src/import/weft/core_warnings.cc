// What a ChunkDecoder tells the user of a device's cores.
#include <fmt/core.h>

#include <algorithm>

#include "import/weft/chunk_decoder.h"

namespace weft {

std::string ChunkDecoder::seconds(Timestamp ts) const {
  return format_moment(ts - builder_.origin());
}

void ChunkDecoder::warn_of_reset(const Writer& writer, const format::ChunkHeader& header,
                                 Timestamp begin) {
  constexpr size_t kMostWarnings = 10;
  if (header.clock == writer.chunk.clock || clocks_after_resets_.size() == kMostWarnings ||
      !clocks_after_resets_.insert(header.clock).second) {
    return;
  }
  builder_.warn(fmt::format("{} was reset, and was up again at {}",
                            builder_[builder_[writer.core].device], seconds(begin)));
}

void ChunkDecoder::warn_of_last_words(const Writer& writer, const SourceNames::LastSeen& seen) {
  const auto scope = std::ranges::find(writer.scopes.rbegin(), writer.scopes.rend(),
                                       format::RecordType::kBegin, &OpenScope::type);
  const Id<Log> log = last_logs_[writer.core];
  const bool is_busy = scope != writer.scopes.rend();
  const bool has_failed = log && builder_[log].level >= LogLevel::kError;
  if (!seen.fell_silent && !is_busy && !has_failed) return;

  const Track core = builder_[writer.core];
  const Timestamp beat =
      clocks_[seen.clock].fit(seen.ticks, capture_start_).to_trace_time(seen.ticks);
  std::string line = fmt::format(
      "core {} of {} {} {}", builder_[core.name], builder_[core.device],
      seen.fell_silent ? "hangs, with no heartbeat since" : "was last seen at", seconds(beat));
  if (is_busy) line += fmt::format(", in {}", builder_[builder_[SliceId(scope->row)].name]);
  if (log) line += fmt::format("; its last log: {}", builder_[builder_[log].message]);
  builder_.warn(std::move(line));
}

}  // namespace weft
