#include "import/tiovx/recordings.h"

#include <algorithm>
#include <ranges>
#include <span>
#include <tuple>
#include <utility>

namespace weft::tiovx {
namespace {

/// An export is compared with only so many of the latest recordings.
constexpr size_t kRecordingsAtOnce = 16;
/// How far an export may seem to begin before the last one ended, as records are out of order.
constexpr Duration kDisorder = kMillisecond;

auto content_of(const Record& record) {
  return std::tuple(record.ts, record.key, record.slot, record.is_end);
}
using Content = decltype(content_of({}));

/// The median of the first few times, which one late or damaged record does not move far.
Timestamp time_at_front(auto&& records) {
  constexpr size_t kWitnesses = 3;
  std::vector<Timestamp> times;
  for (const Record& record : records) {
    if (record.has_true_time()) times.push_back(record.ts);
    if (times.size() == kWitnesses) break;
  }
  std::ranges::sort(times);
  return times.empty() ? records.front().ts : times[times.size() / 2];
}

struct Recording {
  EventLog log;
  std::map<std::string, Key> keys;  // by name
  Timestamp end;

  bool agrees_with(const Key& key, const Name& name) const {
    const auto known = log.names.find(key);
    return known != log.names.end() ? known->second.text == name.text : !keys.contains(name.text);
  }

  /// Names come and go with Enable and Disable, but they do not change while their graph lives.
  bool agrees_with(const Names& names) const {
    return std::ranges::all_of(
        names, [&](const auto& entry) { return agrees_with(entry.first, entry.second); });
  }

  /// Whether the same targets went on to a new graph, which may reuse the ids of a released one.
  bool makes_way_for(const Names& names) const {
    bool has_new_graph = false;
    for (const auto& [key, name] : names) {
      if (key.type == Class::kTarget && !agrees_with(key, name)) return false;
      has_new_graph |= key.type == Class::kGraph && !keys.contains(name.text);
    }
    return has_new_graph;
  }

  void learn(const Names& names) {
    log.names.insert(names.begin(), names.end());
    for (const auto& [key, name] : names) keys.emplace(name.text, key);
  }
};

class Joiner {
 public:
  Joiner(std::span<const EventLog> exports, Faults& faults) : faults_(faults) {
    for (const EventLog& part : exports) heads_[content_of(part.records.front())] = {};
  }

  /// In order of their starts.
  void add(const EventLog& part) {
    if (add_as_repeat(part)) return;
    const Timestamp start = time_at_front(part.records);
    Recording* best =
        last_ended(start, [&](const Recording& one) { return one.agrees_with(part.names); });
    if (best == nullptr) {
      const Recording* before =
          last_ended(start, [&](const Recording& one) { return one.makes_way_for(part.names); });
      if (before == nullptr && !recordings_.empty())
        faults_.note("tiovx_unrelated_run", part.place);
      const size_t first = before != nullptr ? before->log.first_on_device : recordings_.size();
      best = &recordings_.emplace_back(Recording{{.place = part.place, .first_on_device = first}});
    } else {
      best->log.seams.push_back({best->log.records.size(), Seam::Kind::kNextExport});
    }
    append(part, 0, *best);
  }

  void add_names(const Names& names) {
    for (Recording& recording : latest()) {
      if (recording.agrees_with(names)) recording.learn(names);
    }
  }

  std::vector<EventLog> finish() && {
    std::vector<EventLog> logs;
    logs.reserve(recordings_.size());
    for (Recording& recording : recordings_) logs.push_back(std::move(recording.log));
    return logs;
  }

 private:
  struct Sighting {
    size_t recording = 0;
    size_t record = 0;
  };

  std::span<Recording> latest() {
    return std::span(recordings_).last(std::min(recordings_.size(), kRecordingsAtOnce));
  }

  /// Of the recordings that are over by `ts` and that `fit`, the last to end; or null.
  Recording* last_ended(Timestamp ts, auto fits) {
    Recording* last = nullptr;
    for (Recording& recording : latest()) {
      const bool is_later = last == nullptr || recording.end > last->end;
      if (recording.end - kDisorder <= ts && is_later && fits(recording)) last = &recording;
    }
    return last;
  }

  /// For the same file twice, or a file and the parts that it was joined from.
  bool add_as_repeat(const EventLog& part) {
    const std::optional<Sighting> head = heads_.at(content_of(part.records.front()));
    if (!head) return false;
    Recording& recording = recordings_[head->recording];
    const auto known = std::span(recording.log.records).subspan(head->record);
    const size_t shared = std::min(known.size(), part.records.size());
    if (!recording.agrees_with(part.names) ||
        !std::ranges::equal(known.first(shared), std::span(part.records).first(shared), {},
                            content_of, content_of)) {
      return false;
    }
    faults_.note("tiovx_export_repeated", part.place);
    append(part, shared, recording);
    return true;
  }

  void append(const EventLog& part, size_t first, Recording& recording) {
    recording.learn(part.names);
    if (first == part.records.size()) return;
    std::vector<Record>& records = recording.log.records;
    for (const Seam& seam : part.seams) {
      if (seam.next_record < first) continue;
      recording.log.seams.push_back({records.size() + (seam.next_record - first), seam.kind});
    }
    for (const Record& record : std::span(part.records).subspan(first)) {
      if (const auto head = heads_.find(content_of(record)); head != heads_.end()) {
        head->second = {static_cast<size_t>(&recording - recordings_.data()), records.size()};
      }
      records.push_back(record);
    }
    recording.end = time_at_front(std::views::reverse(part.records));
  }

  Faults& faults_;
  std::vector<Recording> recordings_;
  /// The first record of each export, and where it has been added.
  std::map<Content, std::optional<Sighting>> heads_;
};

}  // namespace

std::vector<EventLog> join_exports(std::vector<EventLog> exports, Faults& faults) {
  const auto tables = std::ranges::stable_partition(
      exports, [](const EventLog& part) { return !part.records.empty(); });
  const std::span parts(exports.begin(), tables.begin());

  // A whole file comes before a copy that was cut.
  std::vector<std::tuple<Timestamp, size_t, size_t>> order;
  order.reserve(parts.size());
  for (const EventLog& part : parts) {
    order.emplace_back(time_at_front(part.records), SIZE_MAX - part.records.size(), order.size());
  }
  std::ranges::sort(order);

  Joiner joiner(parts, faults);
  for (const auto& [start, shortness, position] : order) {
    joiner.add(std::exchange(parts[position], {}));
  }
  for (const EventLog& table : tables) joiner.add_names(table.names);
  return std::move(joiner).finish();
}

}  // namespace weft::tiovx
