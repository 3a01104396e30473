// The timeline's rows, in their groups. A row is made when something first needs it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "report/model.h"

namespace weft::report {

using RowId = Id<struct TimelineRow>;

class Rows {
 public:
  explicit Rows(const Trace& trace);

  RowId of_stream(StringId stream, std::string_view name);
  RowId of_cpu(uint32_t cpu);
  RowId of_thread(ThreadId id);
  RowId of_track(TrackId track) {
    if (!track) return of_thread({});
    RowId& row = by_track_[track.index()];
    return row ? row : row = add_track(track);
  }
  RowId of_tasks_on(StringId device);
  RowId of_logs_from(TrackId track);

  size_t size() const { return rows_.size(); }

  /// Adds "rows", each with a name and a note, and "groups".
  void write(Model& model) const;

 private:
  /// In the order in which they are shown.
  enum class Group : uint8_t {
    kFrames,
    kCpus,
    kProcess,
    kDevice,
    kCounters,
    kLogs,
    kMachine,
    kBystanders
  };
  using GroupKey = std::pair<Group, uint32_t>;
  /// Within a group, rows are in order of this.
  enum class Sort : uint8_t { kThread, kTrack, kOther, kCounter };
  struct Row {
    std::string name;
    std::string note;
  };

  RowId find_or_add(GroupKey group, Sort sort, uint32_t id, auto describe);
  RowId add_track(TrackId id);
  Json describe(GroupKey key, size_t rows) const;

  const Trace& trace_;
  std::vector<bool> subjects_;
  std::vector<Row> rows_;
  std::map<GroupKey, std::map<std::pair<Sort, uint32_t>, RowId>> groups_;
  std::vector<RowId> by_track_;
};

}  // namespace weft::report
