#include "control/live_logs.h"

#include <algorithm>

#include "base/text.h"
#include "import/weft/log_text.h"

namespace weft::control {

LiveLogs::LiveLogs(std::shared_ptr<DeviceLink> link) : link_(std::move(link)) { read(); }

std::vector<LogLine> LiveLogs::read() {
  link_->refresh();
  std::vector<LogLine> lines;
  for (const auto& core : link_->catalogue().cores) {
    const format::RingState ring = link_->status_of(*core).live;
    auto known = cursors_.find(core->number);
    // A ring that has gone backwards has been wiped.
    if (known == cursors_.end() || known->second.core != core ||
        static_cast<int32_t>(ring.next - known->second.reader.position()) < 0) {
      cursors_.erase(core->number);
      const uint32_t oldest = ring.oldest();
      known =
          cursors_
              .emplace(
                  core->number,
                  Cursor{core, {link_->memory(), *core, device::RingReader::kLive, oldest}, oldest})
              .first;
    }
    Cursor& cursor = known->second;
    cursor.reader.read(ring, [&](const auto& chunk) { read_chunk(cursor, chunk, lines); });
  }
  std::ranges::stable_sort(lines, {}, &LogLine::device_ns);
  return lines;
}

void LiveLogs::read_chunk(Cursor& cursor, const device::RingReader::Chunk& chunk,
                          std::vector<LogLine>& lines) const {
  const format::ChunkHeader& header = chunk.header();
  if (std::exchange(cursor.chunk, header.sequence) != header.sequence) cursor.words = 0;
  const auto words = chunk.words.subspan(format::kChunkHeaderWords);
  const size_t unread =
      words.size() - std::min(words.size(), std::exchange(cursor.words, words.size()));
  const std::vector<device::Site>& sites = cursor.core->sites;

  bool follows_gap = chunk.follows_gap;
  uint64_t epoch = header.begin_ticks >> 32;
  for (ByteCursor records(std::as_bytes(words)); !records.at_end();) {
    const bool is_new = records.rest().size() <= unread * sizeof(format::Word);
    Record record = Record::read(records);
    if (record.head.type == format::RecordType::kEpoch) epoch = record.head.ticks;
    const auto site = std::ranges::lower_bound(sites, record.head.id, {}, &device::Site::id);
    if (!is_new || record.head.type != format::RecordType::kLog || site == sites.end() ||
        site->id != record.head.id) {
      continue;
    }
    const LogLevel level = read_log_level(record);
    lines.push_back({cursor.core->name, link_->catalogue().ns_of(epoch << 32 | record.head.ticks),
                     site->category, name_of(level),
                     to_utf8(format_log(site->name.c_str(), record, site->has_narrow_long)),
                     std::exchange(follows_gap, false)});
  }
}

}  // namespace weft::control
