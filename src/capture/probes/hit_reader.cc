#include "capture/probes/hit_reader.h"

#include "base/error.h"
#include "capture/system/merge.h"

namespace weft::probes {
namespace {

// In perf's numbering, which is also the order in a sample.
#if defined(__x86_64__)
constexpr uint64_t kHitRegisters = 0b11 << 7;  // sp, ip
#elif defined(__aarch64__)
constexpr uint64_t kHitRegisters = uint64_t{0b111} << 30;  // lr, sp, pc
#else
constexpr uint64_t kHitRegisters = 0;
#endif
/// A call leaves its return address on the stack, and not in a register.
constexpr bool kCallsPush = (kHitRegisters & 1 << 7) != 0;

/// With less room than this, a ring may have refused a record.
constexpr size_t kRoomBytes = 1024;

perf_event_attr output_event() {
  perf_event_attr event = plain_perf_event();
  event.config = PERF_COUNT_SW_BPF_OUTPUT;
  event.sample_period = 1;
  event.sample_type |= PERF_SAMPLE_RAW | PERF_SAMPLE_REGS_USER;
  event.sample_regs_user = kHitRegisters;
  if (kCallsPush) {
    event.sample_type |= PERF_SAMPLE_STACK_USER;
    event.sample_stack_user = sizeof(uint64_t);
  }
  event.task = event.comm = event.comm_exec = event.mmap = event.mmap2 = 1;
  return event;
}

void read_hit(PerfRecord& record, const HitReader::Listener& listener) {
  ByteCursor& body = record.body;
  const auto tag = body.take(body.read<uint32_t>()).read<uint32_t>();
  if (body.read<uint64_t>() != PERF_SAMPLE_REGS_ABI_64) return;
  Hit hit{.time = record.time, .pid = record.pid, .tid = record.tid};
  if (!kCallsPush) hit.return_address = body.read<uint64_t>();
  hit.level = hit.stack_pointer = body.read<uint64_t>();
  hit.address = body.read<uint64_t>();
  if (kCallsPush) {
    hit.return_address = body.take(static_cast<size_t>(body.read<uint64_t>())).read<uint64_t>();
    hit.level += sizeof hit.return_address;
  }
  listener.hit(tag, hit);
}

std::optional<PerfRecord> next_record(PerfRing& ring) {
  ByteCursor bytes(ring.peek());
  return bytes.at_end() ? std::nullopt : std::optional(PerfRecord::read(bytes));
}

}  // namespace

HitReader::HitReader(uint64_t ring_bytes) {
  if (kHitRegisters == 0) throw Error("this processor is neither x86-64 nor aarch64");
  rings_ = PerfRing::open_all(ring_bytes);
  for (const PerfRing& ring : rings_) {
    outputs_.resize(ring.cpu() + 1);
    outputs_.back() = ring.follow(-1, output_event());
  }
}

void HitReader::read_until(Timestamp time, const Listener& listener) {
  std::vector<bool> was_full(rings_.size());
  for (size_t index = 0; index < rings_.size(); ++index)
    was_full[index] = rings_[index].room_bytes() < kRoomBytes;
  const auto next_time = [](PerfRing& ring) {
    const std::optional<PerfRecord> record = next_record(ring);
    return record ? std::optional(record->time) : std::nullopt;
  };
  merge_by_time(rings_, time, next_time, [&](PerfRing& ring) {
    PerfRecord record = *next_record(ring);
    if (record.header.type == PERF_RECORD_SAMPLE) {
      read_hit(record, listener);
    } else {
      listener.news(record);
    }
    ring.pop();
    // The kernel tells of a loss only with the next record that fits, which may be much later.
    const std::optional<PerfRecord> next = next_record(ring);
    if (next ? next->header.type == PERF_RECORD_LOST
             : was_full[static_cast<size_t>(&ring - rings_.data())])
      listener.overrun(ring.cpu(), record.time, next ? next->time : now());
  });
}

}  // namespace weft::probes
