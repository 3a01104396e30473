#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/hash_map.h"
#include "import/json/event.h"
#include "trace/builder.h"

namespace weft::json {

using DraftProcessId = Id<struct DraftProcess>;

struct DraftProcess {
  MaybeInt pid;
  StringId name;
  StringId labels;
  /// A device that the file passes off as a process gets no row, unless a track belongs to it.
  bool is_device = false;
  ProcessId row;  // once settled
};

struct DraftTrack {
  TrackKind kind{};
  DraftProcessId process;
  MaybeInt tid;
  /// An async track without one is that of an id. It is named after its outermost slice, and
  /// shared with other ids whose times are apart.
  StringId name;
  StringId category;  // of a counter
  StringId device;    // of an engine
};

/// The tracks of a file while it is read. Only its end tells which of its threads are really
/// engines, so until `settle`, each TrackId in the trace is a position among these drafts.
class Tracks {
 public:
  explicit Tracks(TraceBuilder& builder) : builder_(builder) {}

  DraftProcessId process_of(const Event& event);
  TrackId thread_of(const Event& event) {
    const bool is_last = last_thread_ && is_same_short_text(event.tid, last_tid_) &&
                         is_same_short_text(event.pid, last_pid_);
    return is_last ? last_thread_ : find_thread(event);
  }
  /// The track that has this key, which `make` gives if there is none yet.
  TrackId keyed(const std::string& key, auto make) {
    TrackId& track = keyed_[key];
    if (!track) track = add(make());
    return track;
  }
  TrackId add(const DraftTrack& track);

  size_t size() const { return tracks_.size(); }
  DraftTrack& operator[](TrackId id) { return tracks_[id.index()]; }
  DraftProcess& operator[](DraftProcessId id) { return processes_[id.index()]; }
  std::vector<DraftProcess>& processes() { return processes_; }
  const std::vector<DraftProcess>& processes() const { return processes_; }

  /// Makes the processes, threads and tracks, and moves the trace's rows onto them. Returns the
  /// track that each draft became, if any.
  std::vector<TrackId> settle();
  /// After that: the process of the draft that became this track. An engine's row does not have it.
  ProcessId owner_of(TrackId track) const { return owners_[track.index()]; }

 private:
  struct Extent;

  TrackId find_thread(const Event& event);
  std::vector<Extent> measure();
  ProcessId row_of(DraftProcessId id);
  TrackId make_track(const DraftTrack& draft);
  TrackId make_engine(const DraftTrack& draft);
  void share_tracks_of_ids(const std::vector<Extent>& extents, std::vector<TrackId>& settled);

  TraceBuilder& builder_;
  std::vector<DraftProcess> processes_;
  std::vector<DraftTrack> tracks_;
  HashMap<std::string, DraftProcessId> process_ids_;
  HashMap<std::string, TrackId> threads_;
  HashMap<std::string, TrackId> keyed_;
  std::map<std::pair<StringId, StringId>, int> engine_namesakes_;
  std::vector<ProcessId> owners_;
  std::string key_;
  std::string last_pid_;
  std::string last_tid_;
  TrackId last_thread_;
};

}  // namespace weft::json
