#include "export/perfetto/packets.h"

#include <algorithm>
#include <utility>

#include "export/deflate.h"

namespace weft::perfetto {
namespace {

using proto::Message;
using proto::TracePacket;

constexpr uint32_t kDeltaClock = proto::kFirstSequenceClock;

void add_clock_at_zero(Message<proto::ClockSnapshot>& snapshot, uint32_t id) {
  Message<proto::Clock> clock(snapshot, proto::ClockSnapshot::kClocks);
  clock.add_uint32(proto::Clock::kClockId, id);
  clock.add_uint64(proto::Clock::kTimestamp, 0);
  clock.add_bool(proto::Clock::kIsIncremental, id == kDeltaClock);
}

}  // namespace

// It is not compressed, so that tools recognise the file by it.
Bytes PacketWriter::first_packet() {
  Bytes header;
  {
    Message<proto::Trace> trace(header);
    Packet first(trace, proto::Trace::kPacket);
    first.add_uint32(TracePacket::kTrustedPacketSequenceId, kSequenceId);
    first.add_uint32(TracePacket::kSequenceFlags, proto::kIncrementalStateCleared);
    first.add_bool(TracePacket::kFirstPacketOnSequence, true);
    Message<proto::TracePacketDefaults>(first, TracePacket::kTracePacketDefaults)
        .add_uint32(proto::TracePacketDefaults::kTimestampClockId, kDeltaClock);
    Message<proto::ClockSnapshot> snapshot(first, TracePacket::kClockSnapshot);
    add_clock_at_zero(snapshot, proto::kBoottime);
    add_clock_at_zero(snapshot, kDeltaClock);
    snapshot.add_uint32(proto::ClockSnapshot::kPrimaryTraceClock, proto::kBoottime);
  }
  return header;
}

void PacketWriter::write_clocks(const TimeBase& base, Timestamp ts) {
  ts = std::max(ts, origin_);
  Packet clocks = packet();
  Message<proto::ClockSnapshot> snapshot(clocks, TracePacket::kClockSnapshot);
  const auto add = [&](proto::ClockId id, uint64_t reading) {
    Message<proto::Clock> clock(snapshot, proto::ClockSnapshot::kClocks);
    clock.add_uint32(proto::Clock::kClockId, id);
    clock.add_uint64(proto::Clock::kTimestamp, reading);
  };
  add(proto::kBoottime, absolute(ts));
  for (const auto& [id, clock] : {std::pair{proto::kMonotonic, SystemClock::kMonotonic},
                                  {proto::kMonotonicRaw, SystemClock::kMonotonicRaw},
                                  {proto::kRealtime, SystemClock::kRealtime}}) {
    int64_t reading = 0;
    if (base[clock] && !__builtin_add_overflow(*base[clock], ts.ns(), &reading) && reading >= 0) {
      add(id, static_cast<uint64_t>(reading));
    }
  }
  snapshot.add_bool(proto::ClockSnapshot::kWeftOtherClock, base[SystemClock::kBoottime] != 0);
  snapshot.add_int64(proto::ClockSnapshot::kWeftZero, origin_.ns());
}

PacketWriter::Packet PacketWriter::packet_apart(Timestamp ts) {
  Packet timed = packet();
  timed.add_uint32(TracePacket::kTimestampClockId, proto::kBoottime);
  timed.add_uint64(TracePacket::kTimestamp, absolute(ts));
  return timed;
}

void PacketWriter::end_batch() {
  if (batch_.empty()) return;
  ended_.push_back(std::exchange(batch_, std::exchange(spare_, {})));
  batch_.clear();
}

void PacketWriter::take_batch(Bytes& batch) {
  spare_ = std::exchange(batch, std::move(ended_.front()));
  ended_.pop_front();
}

void PacketWriter::compress(const Bytes& batch, Bytes& out) {
  Message<proto::Trace> trace(out);
  Packet(trace, proto::Trace::kPacket)
      .add_bytes(TracePacket::kCompressedPackets, deflated(batch.view()));
}

}  // namespace weft::perfetto
