// Which slices and instants there are, and on which row each goes.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "base/hash_map.h"
#include "export/chrome/event_file.h"
#include "export/chrome/writer.h"

namespace weft::chrome {

/// A slice or an instant, by the row of the trace that it comes from.
struct Event {
  enum class Kind : uint8_t {
    kFrame,
    kLife,
    kPhase,
    kWait,
    kStage,
    kSlice,
    kRun,
    kStall,
    kInstant,
    kLog,
    kSched,
    kLoss
  };

  Timestamp ts;
  MaybeInt dur;  // none for an instant
  uint32_t index = 0;
  Kind kind{};
  uint8_t part = 0;  // which phase or stage of a task
};

struct Row {
  /// In the order in which they are shown.
  enum class Kind : uint32_t { kStream, kTask, kThread, kTrack, kCpu, kLosses };
  struct Key {
    Kind kind;
    uint32_t index;
    auto operator<=>(const Key&) const = default;
  };

  Key key;
  std::vector<Event> events;
  int32_t pid = 0;
};

class Rows {
 public:
  Rows(const Trace& trace, View view) : trace_(trace), view_(view) {}

  /// In the order in which each got its first event.
  std::vector<Row> collect();

  std::string title(Row::Key row) const;
  /// `made` holds text that the trace does not have.
  Details describe(const Event& event, std::deque<std::string>& made) const;

 private:
  std::vector<Event>& events_of(Row::Key row);
  void add(Row::Key row, const Event& event) { events_of(row).push_back(event); }
  Row::Key row_of(TrackId track, TaskId task = {}) const;
  void add_life(TaskId id);
  void add_stages(TaskId id);
  void add_the_rest();

  const Trace& trace_;
  View view_;
  std::vector<Row> rows_;
  HashMap<Row::Key, uint32_t> positions_;
};

}  // namespace weft::chrome
