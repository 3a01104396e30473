#pragma once

#include <linux/perf_event.h>

#include "base/byte_cursor.h"
#include "base/units.h"

namespace weft {

/// One record of an event that began as `plain_perf_event`.
struct PerfRecord {
  perf_event_header header{};
  uint32_t pid = 0;
  uint32_t tid = 0;
  Timestamp time;
  /// The rest. Of a sample, that is what follows its time.
  ByteCursor body{{}};

  /// `records.failed()` tells if there was none. `has_id` is for events with PERF_SAMPLE_ID.
  static PerfRecord read(ByteCursor& records, bool has_id = false) {
    PerfRecord record{records.read<perf_event_header>()};
    const size_t id_bytes = has_id ? sizeof(uint64_t) : 0;
    const size_t other_bytes = record.header.size - sizeof record.header - 2 * sizeof(uint64_t);
    const bool is_sample = record.header.type == PERF_RECORD_SAMPLE;
    if (!is_sample) record.body = records.take(other_bytes - id_bytes);
    record.pid = records.read<uint32_t>();
    record.tid = records.read<uint32_t>();
    record.time = Timestamp(records.read<int64_t>());
    const ByteCursor rest = records.take(is_sample ? other_bytes : id_bytes);
    if (is_sample) record.body = rest;
    return record;
  }
};

/// The body of PERF_RECORD_FORK and PERF_RECORD_EXIT begins with this.
struct PerfTask {
  uint32_t pid;
  uint32_t parent_pid;
  uint32_t tid;
  uint32_t parent_tid;
};

/// The body of PERF_RECORD_LOST.
struct PerfLoss {
  uint64_t id;
  uint64_t records;
};

}  // namespace weft
