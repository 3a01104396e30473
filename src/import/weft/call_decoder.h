#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "format/calls.h"
#include "import/weft/names.h"
#include "import/weft/system_threads.h"

namespace weft {

/// Turns one source's calls of probed functions into slices and frames.
class CallDecoder {
 public:
  CallDecoder(TraceBuilder& builder, const std::vector<EventName>& names)
      : builder_(builder), names_(names) {}

  static bool is_for_calls(format::Head head);

  /// Takes such a record, with its time.
  void read(Record& record, Timestamp ts);
  /// Chunks are missing after `ts`, so the calls that are open may end in them.
  void note_gap(Timestamp ts);
  /// Adds the rows. Only once all sources have been read are the threads known.
  void finish(SystemThreads& threads, Timestamp end);

 private:
  struct Caller {
    uint32_t tid = 0;
    uint32_t pid = 0;
    Timestamp process_start;
    StringId name;
    StringId process_name;
  };

  struct Call {
    uint32_t caller;
    uint16_t function;
    format::CallEnd how;
    Timestamp begin;
    Timestamp end;
    int64_t frame;
    Duration deadline;
    /// It was still going on at `end`, when the last record of it was written.
    bool goes_on;
  };

  void read_caller(Record& record);
  void read_call(Record& record, Timestamp ts);
  void read_gap(Record& record);
  const EventName& name_of(uint16_t function);
  void add_rows(const Call& call, ThreadId thread);
  void add_loss(format::ProbeGap gap, uint16_t function, Timestamp begin, Timestamp end);

  TraceBuilder& builder_;
  const std::vector<EventName>& names_;
  std::map<uint16_t, EventName> made_up_names_;
  std::vector<Caller> callers_;
  HashMap<uint32_t, uint32_t> caller_of_tid_;
  /// In the order of their first records, so a caller comes before what it calls.
  std::vector<Call> calls_;
  /// By tid, begin and depth: the position in `calls_`.
  std::map<std::tuple<uint32_t, Timestamp, uint16_t>, size_t> open_;
  /// By kind, function and begin: the end.
  std::map<std::tuple<format::ProbeGap, uint16_t, Timestamp>, Timestamp> gaps_;
};

}  // namespace weft
