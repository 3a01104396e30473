#include "import/tiovx/exports.h"

#include <algorithm>
#include <optional>
#include <span>

#include "base/byte_cursor.h"
#include "import/common/limits.h"
#include "import/tiovx/name_table.h"

namespace weft::tiovx {
namespace {

constexpr size_t kRecordBytes = 24;

/// Nothing if TIOVX cannot have written it. A time that no trace can hold becomes the limit.
std::optional<Record> parse_record(std::string_view bytes, const Place& place) {
  ByteCursor cursor(std::as_bytes(std::span(bytes)));
  const auto microseconds = cursor.read<uint64_t>();
  const auto id = cursor.read<uint64_t>();
  const auto slot = cursor.read<uint32_t>();
  const auto type = cursor.read<uint16_t>();
  const auto edge = cursor.read<uint16_t>();
  if (cursor.failed() || type > static_cast<uint16_t>(Class::kKernelEvent) || edge > 1) return {};
  const Key key{static_cast<Class>(type), id};
  // A node's id is its address. This refuses the zeros that a power cut leaves in a file.
  if (key == Key{Class::kNode, 0}) return {};
  const Timestamp ts = microseconds > limits::kTime / kMicrosecond
                           ? kMaxTimestamp
                           : Timestamp(static_cast<int64_t>(microseconds) * kMicrosecond);
  return Record{ts, key, slot, edge == 1, place};
}

/// The start of a table can pass for a record or two, and after a file that was cut it is at no
/// record's boundary.
std::optional<size_t> find_table_near(std::string_view content, size_t offset, size_t earliest) {
  const size_t last = std::min(offset + kRecordBytes, content.size());
  for (size_t start = std::max(earliest, offset - 2 * kRecordBytes); start < last; ++start) {
    if (begins_with_name_table(content.substr(start), 0)) return start;
  }
  return {};
}

/// Export does not truncate its file, so the end of a longer, older one may follow. There, time
/// jumps back and stays back, whereas after a record that merely waited for the lock it goes on.
size_t count_fresh_records(std::span<const Record> records) {
  constexpr size_t kWitnessesBefore = 4;
  constexpr size_t kWitnessesAfter = 16;
  constexpr Duration kLeastJump = kMillisecond;
  constexpr Duration kLeastJumpToOtherBoot = 100 * kMillisecond;

  std::vector<Timestamp> times;
  for (const Record& record : records) {
    if (record.has_true_time()) times.push_back(record.ts);
  }
  const auto is_first_stale = [&](size_t i) {
    const auto before = std::span(times).first(i).last(std::min(i, kWitnessesBefore));
    const auto after = std::span(times).subspan(i, std::min(times.size() - i, kWitnessesAfter));
    if (before.size() < 2) return false;
    const Timestamp reached = std::ranges::min(before);
    const Duration jump = reached - times[i];
    if (jump < kLeastJump || std::ranges::max(after) >= reached) return false;
    return times[i] < times.front() ||
           (jump >= kLeastJumpToOtherBoot && after.size() == kWitnessesAfter);
  };
  for (size_t fresh = 0, i = 0; fresh < records.size(); ++fresh) {
    if (!records[fresh].has_true_time() || !is_first_stale(i++)) continue;
    while (!records[fresh - 1].has_true_time() && records[fresh - 1].ts < times.front()) --fresh;
    return fresh;
  }
  return records.size();
}

void keep_first(size_t records, EventLog& log) {
  log.records.resize(records);
  while (!log.seams.empty() && log.seams.back().next_record > records) log.seams.pop_back();
}

void drop_stale_tail(EventLog& log, Faults& faults) {
  const size_t fresh = count_fresh_records(log.records);
  for (const Record& record : std::span(log.records).subspan(fresh)) {
    faults.note("tiovx_stale_record", record.place);
  }
  keep_first(fresh, log);
}

void add_seam(Seam::Kind kind, EventLog& log) {
  if (!log.seams.empty() && log.seams.back().next_record == log.records.size())
    log.seams.pop_back();
  log.seams.push_back({log.records.size(), kind});
}

/// Returns where the next export begins, or else the end of the content.
size_t read_records(std::string_view content, EventLog& log, Faults& faults) {
  const size_t first = log.place.offset + kNameTableBytes;
  size_t end = content.size();
  for (size_t offset = first; offset < end; offset += kRecordBytes) {
    const Place place{log.place.file, offset};
    const std::optional<Record> record = parse_record(content.substr(offset), place);
    if (record && limits::is_valid_time(record->ts)) {
      log.records.push_back(*record);
    } else if (const std::optional<size_t> table = find_table_near(content, offset, first)) {
      end = *table;
      break;
    } else if (offset + kRecordBytes <= end) {
      faults.note(record ? Repair("event_beyond_limit") : "malformed_event", place,
                  record ? "its time is over 2^62 ns" : "");
      add_seam(Seam::Kind::kDamaged, log);
    }
  }

  const auto whole = std::ranges::partition_point(
      log.records, [&](const Record& record) { return record.place.offset + kRecordBytes <= end; });
  keep_first(whole - log.records.begin(), log);
  if (end < first || (end - first) % kRecordBytes != 0) {
    faults.note("truncated_input", {log.place.file, end});
    add_seam(Seam::Kind::kCut, log);
  }
  return end;
}

}  // namespace

std::vector<EventLog> read_exports(std::string_view content, size_t file, Faults& faults) {
  std::vector<EventLog> exports;
  for (size_t offset = 0; offset < content.size();) {
    const Place place{file, offset};
    EventLog log{place, read_name_table(content.substr(offset), place, faults)};
    offset = read_records(content, log, faults);
    drop_stale_tail(log, faults);
    exports.push_back(std::move(log));
  }
  return exports;
}

}  // namespace weft::tiovx
