#pragma once

#include <functional>
#include <map>
#include <vector>

#include "import/weft/names.h"
#include "import/weft/record_cursor.h"
#include "trace/builder.h"

namespace weft {

/// Makes slices of spans. Their begins and ends come from any thread or process, in any order.
class SpanJoiner {
 public:
  explicit SpanJoiner(TraceBuilder& builder) : builder_(builder) {}

  void read_begin(Record& record, const EventName& name, ProcessId process, Timestamp ts);
  /// `name` is null if the record has none.
  void read_end(Record& record, const EventName* name, ProcessId process, Timestamp ts);
  /// A span that has no end lasted at least until its process was last known to run.
  void note_running(ProcessId process, Timestamp ts);

  /// All records from `from` on have been read. Any loss may hold the end of a span, so one that
  /// has no end is kept only until `first_loss_after` its begin.
  void finish(Timestamp from, const std::function<Timestamp(Timestamp)>& first_loss_after);

 private:
  /// What a begin or an end tells of its span. Only an end has a duration.
  struct Mark {
    uint64_t span;
    bool is_end;
    ProcessId process;
    Slice slice;

    Timestamp end() const { return slice.ts + slice.dur; }
  };

  void add_to_tracks(std::vector<Mark>& spans);

  TraceBuilder& builder_;
  std::vector<Mark> marks_;
  std::map<ProcessId, Timestamp> running_until_;
};

}  // namespace weft
