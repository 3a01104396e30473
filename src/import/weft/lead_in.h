// What a window needs from the time before it. Each class looks through the window's chunks, and
// then through earlier ones for as long as it lacks something.
#pragma once

#include <set>

#include "base/hash_map.h"
#include "import/weft/chunk_cursor.h"

namespace weft {

/// Finds where the frames, spans, runs and stalls begin that reach into a window.
class OpenWork {
 public:
  explicit OpenWork(Timestamp from) : from_(from) {}

  /// Returns whether the chunks had a begin that was lacking.
  bool scan(ChunkCursor& chunks, const ClockFit& fit);
  bool is_lacking() const { return lacking_ != 0; }
  /// The earliest begin of what ends in the window, and of what has no end at all.
  Timestamp first_begin_of_ended() const;
  Timestamp first_begin_of_unended() const;

 private:
  /// A frame, a span, or a task and an engine.
  struct Subject {
    uint64_t id;
    uint64_t engine;
    bool operator==(const Subject&) const = default;
  };

  struct Balance {
    int64_t open = 0;
    Timestamp first_begin = kLatestRecorded;
    /// In the window.
    Timestamp first_end = kLatestRecorded;

    bool lacks_begin() const { return first_end < first_begin; }
  };

  Timestamp from_;
  HashMap<Subject, Balance> balances_;
  int64_t lacking_ = 0;
};

/// Finds when the programs' threads that run in a window last got a CPU before it. Their states at
/// its edge follow from there.
class LastRuns {
 public:
  LastRuns(Timestamp from, std::set<uint64_t> pids) : from_(from), pids_(std::move(pids)) {}

  void scan(ChunkCursor& chunks, bool is_of_window);
  bool is_lacking() const;
  Timestamp earliest() const;

 private:
  Timestamp from_;
  std::set<uint64_t> pids_;
  HashSet<uint32_t> wanted_;
  /// By tid. Its birth counts too, since nothing comes before that.
  HashMap<uint32_t, Timestamp> last_runs_;
};

}  // namespace weft
