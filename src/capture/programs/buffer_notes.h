#pragma once

#include <array>
#include <map>
#include <optional>
#include <vector>

#include "base/units.h"
#include "capture/source_stream.h"
#include "format/buffer.h"

namespace weft {

/// Copies the names in a buffer's catalogue, each once.
class NameCopier {
 public:
  void copy_new(const format::Buffer& buffer, SourceStream& stream);

 private:
  uint32_t next_id_ = 1;
  /// Ids that a thread had taken, but not published when we looked.
  std::vector<uint32_t> pending_;
};

/// Copies a buffer's clock syncs: of each clock and period, the narrowest.
class SyncCopier {
 public:
  void copy_new(const format::Buffer& buffer, SourceStream& stream);
  /// Whether the buffer may soon overwrite some that are new.
  bool has_backlog(const format::Buffer& buffer) const {
    return format::load<format::kRelaxed>(buffer.header().sync_count) - count_seen_ >=
           format::kSyncEntries / 8;
  }
  /// Also those whose period has not ended.
  void flush(SourceStream& stream);

 private:
  struct Clock {
    uint64_t first_ns = 0;
    uint64_t period_end_ns = 0;
    std::optional<format::Sync> narrowest;
  };

  void offer(const format::Sync& sync, SourceStream& stream);

  std::array<uint64_t, format::kSyncEntries> serials_{};
  std::map<uint64_t, Clock> clocks_;
  uint64_t count_seen_ = 0;
};

}  // namespace weft
