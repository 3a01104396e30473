#include "capture/system/perf_decoder.h"

#include <linux/perf_event.h>

#include "capture/system/merge.h"
#include "capture/system/perf_record.h"

namespace weft {

using namespace format;

void PerfDecoder::decode_until(Timestamp time) {
  merge_by_time(
      cpus_, time, [this](Cpu& cpu) { return peek(cpu); }, [this](Cpu& cpu) { take(cpu); });
  for (Cpu& cpu : cpus_) {
    cpu.records.erase(cpu.records.begin(),
                      cpu.records.begin() + static_cast<ptrdiff_t>(std::exchange(cpu.taken, 0)));
  }
}

/// Notes a loss as soon as the last record before it has been taken.
std::optional<Timestamp> PerfDecoder::peek(Cpu& cpu) {
  for (;;) {
    ByteCursor rest = cpu.rest();
    PerfRecord record = PerfRecord::read(rest);
    const bool is_loss = !rest.failed() && record.header.type == PERF_RECORD_LOST;
    if (cpu.full_until && rest.failed()) {
      writer_.add_overrun(cpu.number, *cpu.full_until, 0);
      cpu.full_until.reset();
      cpu.awaits_count = true;
    }
    if (rest.failed()) return std::nullopt;
    const bool awaited = std::exchange(cpu.awaits_count, false);
    if (!is_loss) return record.time;

    cpu.taken += record.header.size;
    cpu.last_record = {};
    const uint64_t events = record.body.read<PerfLoss>().records;
    if (awaited) {
      writer_.count_last_overrun(cpu.number, events);
    } else {
      writer_.add_overrun(cpu.number, record.time, events);
    }
  }
}

void PerfDecoder::take(Cpu& cpu) {
  ByteCursor rest = cpu.rest();
  PerfRecord record = PerfRecord::read(rest);
  cpu.taken += record.header.size;
  const auto task = ByteCursor(record.body).read<PerfTask>();
  // A thread that began just as its process was being followed may have two events.
  const std::tuple identity(record.header.type, record.header.misc, record.tid, task.tid);
  if (std::exchange(cpu.last_record, identity) == identity &&
      record.header.type != PERF_RECORD_COMM) {
    return;
  }
  writer_.begin_event(cpu.number, record.time);
  switch (record.header.type) {
    case PERF_RECORD_SWITCH: take_switch(record.tid, record.header.misc); break;
    case PERF_RECORD_FORK: take_fork(task.tid, task.parent_tid, task.tid == task.pid); break;
    case PERF_RECORD_EXIT: take_exit(task.tid); break;
    case PERF_RECORD_COMM: {
      record.body.read<uint32_t>();
      const auto tid = record.body.read<uint32_t>();
      writer_.name_thread(tid, to_thread_name(record.body.text(sizeof(Word))));
      break;
    }
    default: break;
  }
}

void PerfDecoder::take_switch(uint32_t tid, uint16_t flags) {
  if ((flags & PERF_RECORD_MISC_SWITCH_OUT) != 0) {
    leave_cpu(tid, (flags & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0 ? 'R' : 'S');
  } else if (wants_switches_) {
    writer_.add_switch(0, tid, kUnknownPriority);
  }
}

void PerfDecoder::take_fork(uint32_t tid, uint32_t parent, bool is_process) {
  if (live_ != nullptr) live_->insert(tid);
  writer_.add_fork(tid, parent, is_process);
  if (wants_switches_) writer_.add_wake(tid, parent);
}

/// Its events end here, a little before its last switch.
void PerfDecoder::take_exit(uint32_t tid) {
  if (live_ != nullptr) live_->erase(tid);
  writer_.add_exit(tid);
  leave_cpu(tid, 'X');
}

void PerfDecoder::leave_cpu(uint32_t tid, char state) {
  if (!wants_switches_) return;
  writer_.found_running(tid);
  writer_.add_switch(state, kUnknownThread, kUnknownPriority);
}

}  // namespace weft
