#include "export/perfetto/packets.h"

#include <zlib.h>

#include <algorithm>
#include <new>
#include <utility>

namespace weft::perfetto {
namespace {

using proto::Message;
using proto::TracePacket;

constexpr uint32_t kSequenceId = 1;
constexpr uint32_t kDeltaClock = proto::kFirstSequenceClock;
// Perfetto wants compressed packets under 512 kB.
constexpr size_t kBatchBytes = 256 * kKiB;

void add_clock_at_zero(Message<proto::ClockSnapshot>& snapshot, uint32_t id) {
  Message<proto::Clock> clock(snapshot, proto::ClockSnapshot::kClocks);
  clock.add_uint32(proto::Clock::kClockId, id);
  clock.add_uint64(proto::Clock::kTimestamp, 0);
  clock.add_bool(proto::Clock::kIsIncremental, id == kDeltaClock);
}

std::string deflated(const std::string& bytes) {
  uLongf size = compressBound(bytes.size());
  std::string result(size, '\0');
  if (compress2(reinterpret_cast<Bytef*>(result.data()), &size,
                reinterpret_cast<const Bytef*>(bytes.data()), bytes.size(), Z_BEST_SPEED) != Z_OK) {
    throw std::bad_alloc();
  }
  result.resize(size);
  return result;
}

}  // namespace

PacketWriter::PacketWriter(const File& file) : file_(file) {
  // The first packet is not compressed, so that tools recognise the file by its start.
  std::string header;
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
  file_.write(header);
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

PacketWriter::Packet PacketWriter::packet() {
  if (batch_.size() >= kBatchBytes) flush();
  Packet packet(packets_, proto::Trace::kPacket);
  packet.add_uint32(TracePacket::kTrustedPacketSequenceId, kSequenceId);
  packet.add_uint32(TracePacket::kSequenceFlags, proto::kNeedsIncrementalState);
  return packet;
}

PacketWriter::Packet PacketWriter::packet_at(Timestamp ts) {
  Packet timed = packet();
  timed.add_uint64(TracePacket::kTimestamp, absolute(ts) - absolute(std::exchange(latest_, ts)));
  return timed;
}

PacketWriter::Packet PacketWriter::packet_apart(Timestamp ts) {
  Packet timed = packet();
  timed.add_uint32(TracePacket::kTimestampClockId, proto::kBoottime);
  timed.add_uint64(TracePacket::kTimestamp, absolute(ts));
  return timed;
}

void PacketWriter::flush() {
  if (batch_.empty()) return;
  std::string bytes;
  Message<proto::Trace> trace(bytes);
  Packet(trace, proto::Trace::kPacket).add_bytes(TracePacket::kCompressedPackets, deflated(batch_));
  file_.write(bytes);
  batch_.clear();
}

}  // namespace weft::perfetto
