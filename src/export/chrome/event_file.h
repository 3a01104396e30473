#pragma once

#include <string_view>

#include "base/hash_map.h"
#include "export/bytes.h"
#include "export/groups.h"
#include "trace/trace.h"

namespace weft::chrome {

/// A row, as the format names it.
struct Address {
  int32_t pid = 0;
  int32_t tid = 0;
};

/// What is said of a slice or an instant, besides where and when it is.
struct Details {
  std::string_view name;
  std::string_view category;
  ArgSetId args;
  FrameId frame;
  TaskId task;
  TrackId ran_on;  // where its row does not tell
  bool incomplete = false;
};

/// The JSON itself. Times count from the trace's origin, since viewers hold them in doubles.
class EventFile {
 public:
  explicit EventFile(const Trace& trace);

  /// These two keep the system's id where that is free. The first event must be a process.
  int32_t add_process(Bytes& out, std::string_view name, MaybeInt pid, int rank);
  int32_t claim_tid(MaybeInt tid) { return tids_.claim(tid); }

  static void begin(Bytes& out);
  static void add_thread(Bytes& out, Address row, std::string_view name, size_t rank);
  /// Without a duration, it is an instant.
  void add_event(Bytes& out, Address row, Timestamp ts, MaybeInt dur, const Details& details) const;
  void add_sample(Bytes& out, int32_t pid, Timestamp ts, std::string_view name,
                  const Number& value) const;
  /// Each end joins the slice that is open at its time.
  void add_arrow(Bytes& out, uint64_t number, Address from, Timestamp from_ts, Address to,
                 Timestamp to_ts) const;
  void end(Bytes& out) const;

 private:
  struct Ids {
    HashSet<int64_t> given;
    int32_t next = 1'000'000'000;  // far above any id of Linux, and so plainly made up

    int32_t claim(MaybeInt wanted);
  };

  void begin_event(Bytes& out, char phase, Address row, Timestamp ts) const;

  const Trace& trace_;
  ArgSets args_;
  Timestamp zero_;
  Ids pids_;
  Ids tids_;
  bool is_empty_ = true;
};

}  // namespace weft::chrome
