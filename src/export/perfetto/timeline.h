#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "export/lanes.h"
#include "export/perfetto/event.h"
#include "export/perfetto/track_events.h"

namespace weft::perfetto {

/// Rows that take any events, overlapping or not, as long as they come in order of time.
class Timeline {
 public:
  Timeline(const Trace& trace, const ArgSets& args, PacketWriter& packets)
      : writer_(trace, args, packets) {}

  RowId add_process(ProcessId process, int32_t pid, std::string_view name,
                    std::string_view cmdline);
  RowId add_thread(ThreadId thread, int32_t pid, int32_t tid, std::string_view name);
  /// A `parent` of none is the top level.
  RowId add_row(RowId parent, std::string_view name, const RowOrigin& origin = {});
  RowId add_counter(RowId parent, std::string_view name, std::string_view category,
                    std::string_view unit, std::string_view device = {});

  /// Draws `event` under what is open on the lane `within` (by default the row's first), or beside
  /// it if it does not fit there. Returns where it went.
  LaneId draw_nested(RowId row, const Event& event, LaneId within = {});
  /// Draws `event` beside whatever else is open on the row.
  LaneId draw_apart(RowId row, const Event& event) { return draw(row, event, LaneId()); }
  void sample(RowId counter, Timestamp ts, const Number& value);

  /// Ends what is still open.
  void finish();

 private:
  /// How to describe a row's further lanes. The UI draws siblings with one name as one track.
  struct Overflow {
    Uuid parent = 0;
    std::string name;
    RowOrigin origin;
  };

  Uuid uuid_of(RowId row) const;
  LaneId draw(RowId row, const Event& event, LaneId within);
  void close_until(Timestamp ts);

  TrackEventWriter writer_;
  Lanes lanes_;
  std::vector<Overflow> overflow_;  // by row
  MaybeTime latest_instant_;
};

}  // namespace weft::perfetto
