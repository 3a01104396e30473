#include "import/weft/open_work.h"

#include <algorithm>

#include "import/weft/record_cursor.h"

namespace weft {
namespace {

using format::RecordType;

int change_by(RecordType type) {
  switch (type) {
    case RecordType::kSpanBegin:
    case RecordType::kFrameBegin:
    case RecordType::kFrameBeginAt:
    case RecordType::kTaskStart:
    case RecordType::kStallBegin: return 1;
    case RecordType::kSpanEnd:
    case RecordType::kFrameEnd:
    case RecordType::kFrameDrop:
    case RecordType::kTaskFinish:
    case RecordType::kStallEnd: return -1;
    default: return 0;
  }
}

}  // namespace

void OpenWork::scan(ByteCursor chunks, Clocks& clocks, Timestamp capture_start) {
  while (!chunks.at_end()) {
    auto [header, records] = Chunk::read(chunks);
    if (chunks.failed()) return;
    const ClockFit& fit = clocks[header.clock].fit(Ticks{header.begin_ticks}, capture_start);
    for (uint64_t epoch = header.begin_ticks >> 32; !records.at_end();) {
      Record record = Record::read(records);
      if (record.head.type == RecordType::kEpoch) epoch = record.head.ticks;
      const int change = change_by(record.head.type);
      if (change == 0) continue;
      const bool has_engine = record.head.type >= RecordType::kTaskCreate;
      Balance& balance = balances_[{record.word(), has_engine ? record.word() : 0}];
      balance.open += change;
      if (change > 0) {
        balance.first_begin = std::min(balance.first_begin,
                                       fit.to_trace_time(Ticks{epoch << 32 | record.head.ticks}));
      }
    }
  }
}

std::optional<Timestamp> OpenWork::earliest_begin() const {
  std::optional<Timestamp> earliest;
  for (const auto& [subject, balance] : balances_) {
    if (balance.open > 0) {
      earliest = std::min(balance.first_begin, earliest.value_or(kLatestRecorded));
    }
  }
  return earliest;
}

}  // namespace weft
