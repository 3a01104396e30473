#include "import/json/tracks.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "import/json/decimal.h"

namespace weft::json {
namespace {

/// Writers whose only numbers are doubles give 7 as "7.0".
std::string_view without_zero_fraction(std::string_view id) {
  const std::string_view whole = id.substr(0, id.size() - 2);
  return id.ends_with(".0") && parse_integer(whole) ? whole : id;
}

}  // namespace

/// Of the rows on a draft.
struct Tracks::Extent {
  Timestamp start = kMaxTimestamp;
  Timestamp end = kMinTimestamp;
  StringId first_name;

  bool is_empty() const { return start > end; }
  void include(Timestamp ts, Duration dur, StringId name) {
    if (ts < start || (ts == start && ts + dur > end)) first_name = name;
    start = std::min(start, ts);
    end = std::max(end, ts + dur);
  }
};

DraftProcessId Tracks::process_of(const Event& event) {
  const std::string_view text = without_zero_fraction(event.pid);
  DraftProcessId& id = process_ids_[key_.assign(text)];
  if (!id) {
    id = DraftProcessId(processes_.size());
    const MaybeInt pid = parse_integer(text);
    processes_.push_back(
        {.pid = pid, .name = pid || text.empty() ? StringId() : builder_.text(text)});
  }
  return id;
}

TrackId Tracks::find_thread(const Event& event) {
  const std::string_view text = without_zero_fraction(event.tid);
  TrackId& id =
      threads_[key_.assign(without_zero_fraction(event.pid)).append(1, '\0').append(text)];
  if (!id) {
    const MaybeInt tid = parse_integer(text);
    id = add({.kind = TrackKind::kThread,
              .process = process_of(event),
              .tid = tid,
              .name = tid || text.empty() ? StringId() : builder_.text(text)});
  }
  last_pid_ = event.pid;
  last_tid_ = event.tid;
  last_thread_ = id;
  return id;
}

TrackId Tracks::add(const DraftTrack& track) {
  tracks_.push_back(track);
  return TrackId(tracks_.size() - 1);
}

std::vector<Tracks::Extent> Tracks::measure() {
  std::vector<Extent> extents(tracks_.size());
  for (const Slice slice : builder_.table<Slice>().rows()) {
    extents[slice.track_id.index()].include(slice.ts, slice.dur, slice.name);
  }
  for (const Instant instant : builder_.table<Instant>().rows()) {
    extents[instant.track_id.index()].include(instant.ts, 0, instant.name);
  }
  for (const Counter sample : builder_.table<Counter>().rows()) {
    extents[sample.track_id.index()].include(sample.ts, 0, {});
  }
  return extents;
}

ProcessId Tracks::row_of(DraftProcessId id) {
  if (!id) return {};
  DraftProcess& process = processes_[id.index()];
  if (process.row) return process.row;
  process.row = builder_.add(
      Process{.pid = process.pid, .name = process.name ? process.name : process.labels});
  if (process.labels) {
    builder_.add(Metadata{builder_.text("process_labels"), process.labels, process.row});
  }
  return process.row;
}

TrackId Tracks::make_track(const DraftTrack& draft) {
  if (draft.kind == TrackKind::kEngine) return make_engine(draft);
  const ProcessId process = row_of(draft.process);
  if (draft.kind == TrackKind::kAsync) return builder_.add_async_track(draft.name, process);
  if (draft.kind == TrackKind::kCounter) {
    return builder_.counter_track(process, draft.category, draft.name);
  }
  return builder_.track_of(
      builder_.add_thread({.upid = process, .tid = draft.tid, .name = draft.name}));
}

TrackId Tracks::make_engine(const DraftTrack& draft) {
  const int number = ++engine_namesakes_[{draft.device, draft.name}];
  if (number == 1) return builder_.engine_track(draft.device, draft.name);
  const std::string name = fmt::format("{} #{}", builder_[draft.name], number);
  return builder_.engine_track(draft.device, builder_.text(name));
}

void Tracks::share_tracks_of_ids(const std::vector<Extent>& extents,
                                 std::vector<TrackId>& settled) {
  std::vector<size_t> drafts;
  for (size_t i = 0; i < tracks_.size(); ++i) {
    if (!settled[i] && !extents[i].is_empty()) drafts.push_back(i);
  }
  std::ranges::stable_sort(drafts, {}, [&](size_t i) { return extents[i].start; });

  // For each process and name, its tracks by the time until which they are taken.
  std::map<std::pair<DraftProcessId, StringId>, std::multimap<Timestamp, TrackId>> pools;
  for (const size_t i : drafts) {
    const auto [start, end, name] = extents[i];
    auto& pool = pools[{tracks_[i].process, name}];
    settled[i] = !pool.empty() && pool.begin()->first < start
                     ? pool.extract(pool.begin()).mapped()
                     : builder_.add_async_track(name, row_of(tracks_[i].process));
    pool.emplace(end, settled[i]);
  }
}

std::vector<TrackId> Tracks::settle() {
  for (size_t i = 0; i < processes_.size(); ++i) {
    if (processes_[i].name && !processes_[i].is_device) row_of(DraftProcessId(i));
  }
  const std::vector<Extent> extents = measure();
  std::vector<TrackId> settled(tracks_.size());
  for (size_t i = 0; i < tracks_.size(); ++i) {
    const DraftTrack& draft = tracks_[i];
    const bool is_named_thread = draft.kind == TrackKind::kThread && draft.name &&
                                 !processes_[draft.process.index()].is_device;
    const bool is_of_id = draft.kind == TrackKind::kAsync && !draft.name;
    if (is_named_thread || (!extents[i].is_empty() && !is_of_id)) settled[i] = make_track(draft);
  }
  share_tracks_of_ids(extents, settled);
  owners_.resize(builder_.table<Track>().size());
  for (size_t i = 0; i < tracks_.size(); ++i) {
    if (settled[i] && tracks_[i].process)
      owners_[settled[i].index()] = processes_[tracks_[i].process.index()].row;
  }

  const auto move_rows = [&]<typename Row>(const Table<Row>& table) {
    for (const Id<Row> id : table.ids()) {
      builder_.at<&Row::track_id>(id) = settled[table[id].track_id.index()];
    }
  };
  move_rows(builder_.table<Slice>());
  move_rows(builder_.table<Instant>());
  move_rows(builder_.table<Counter>());
  return settled;
}

}  // namespace weft::json
