#pragma once

#include <map>
#include <optional>
#include <utility>

#include "base/byte_cursor.h"
#include "import/weft/clocks.h"

namespace weft {

/// Finds the frames, runs and stalls that begin in some chunks and do not end in them. A quiet
/// thread's chunk reaches far before a window, where a busy thread may have ended what it began.
class OpenWork {
 public:
  void scan(ByteCursor chunks, Clocks& clocks, Timestamp capture_start);
  std::optional<Timestamp> earliest_begin() const;

 private:
  struct Balance {
    int64_t open = 0;
    Timestamp first_begin = kLatestRecorded;
  };

  /// By frame, or by task and engine.
  std::map<std::pair<uint64_t, uint64_t>, Balance> balances_;
};

}  // namespace weft
