#include "import/weft/lead_in.h"

#include <algorithm>

#include "format/system.h"

namespace weft {
namespace {

using format::RecordType;

int change_by(RecordType type) {
  switch (type) {
    case RecordType::kFrameBegin:
    case RecordType::kFrameBeginAt:
    case RecordType::kSpanBegin:
    case RecordType::kTaskStart:
    case RecordType::kStallBegin: return 1;
    case RecordType::kFrameEnd:
    case RecordType::kFrameDrop:
    case RecordType::kSpanEnd:
    case RecordType::kTaskFinish:
    case RecordType::kStallEnd: return -1;
    default: return 0;
  }
}

}  // namespace

bool OpenWork::scan(ChunkCursor& chunks, const ClockFit& fit) {
  bool has_found = false;
  for (format::ChunkHeader header{}; chunks.next_chunk(header);) {
    for (Record record; chunks.next(record);) {
      const int change = change_by(record.head.type);
      if (change == 0) continue;
      const bool has_engine = record.head.type >= RecordType::kTaskCreate;
      const Subject subject{record.word(), has_engine ? record.word() : 0};
      if (subject.id == 0) continue;
      const Timestamp ts = fit.to_trace_time(chunks.ticks());
      Balance& balance = balances_[subject];
      const bool lacked = balance.lacks_begin();
      balance.open += change;
      if (change > 0) balance.first_begin = std::min(balance.first_begin, ts);
      if (change < 0 && ts >= from_) balance.first_end = std::min(balance.first_end, ts);
      lacking_ += (balance.lacks_begin() ? 1 : 0) - (lacked ? 1 : 0);
      has_found = has_found || (lacked && !balance.lacks_begin());
    }
  }
  return has_found;
}

Timestamp OpenWork::first_begin_of_ended() const {
  Timestamp first = from_;
  for (const auto& [subject, balance] : balances_) {
    if (balance.first_end != kLatestRecorded) first = std::min(first, balance.first_begin);
  }
  return first;
}

Timestamp OpenWork::first_begin_of_unended() const {
  Timestamp first = from_;
  for (const auto& [subject, balance] : balances_) {
    if (balance.open > 0) first = std::min(first, balance.first_begin);
  }
  return first;
}

void LastRuns::scan(ChunkCursor& chunks, bool is_of_window) {
  for (format::ChunkHeader header{}; chunks.next_chunk(header);) {
    for (Record record; chunks.next(record);) {
      const RecordType type = record.head.type;
      const Timestamp ts(static_cast<int64_t>(chunks.ticks()));
      const auto tid = static_cast<uint32_t>(record.word());
      if (type == RecordType::kThreadInfo) {
        if (is_of_window && pids_.contains(record.word())) wanted_.insert(tid);
      } else if (type == RecordType::kFork || (type == RecordType::kSwitch && ts < from_)) {
        Timestamp& last = last_runs_[tid];
        last = std::max(last, ts);
      }
    }
  }
}

bool LastRuns::is_lacking() const {
  return !std::ranges::all_of(wanted_, [&](uint32_t tid) { return last_runs_.contains(tid); });
}

Timestamp LastRuns::earliest() const {
  Timestamp earliest = from_;
  for (const auto& [tid, ts] : last_runs_) {
    if (wanted_.contains(tid)) earliest = std::min(earliest, ts);
  }
  return earliest;
}

}  // namespace weft
