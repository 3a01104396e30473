#pragma once

#include <deque>
#include <utility>

#include "base/units.h"
#include "export/perfetto/proto.h"
#include "trace/time_base.h"

namespace weft::perfetto {

/// The file's one sequence of packets. Times are written as deltas, and packets are compressed in
/// batches. A packet is complete when its `Packet` is destroyed; only one may exist at a time.
class PacketWriter {
 public:
  using Packet = proto::Message<proto::TracePacket>;

  /// What the file starts with.
  static Bytes first_packet();
  /// Adds the packet that holds a batch.
  static void compress(const Bytes& batch, Bytes& out);

  /// Makes `ts` Perfetto's time 0. Only before the first packet with a time.
  void count_from(Timestamp ts) { origin_ = latest_ = ts; }
  /// Says what the machine's other clocks read at `ts`, so that the file can be aligned with
  /// others.
  void write_clocks(const TimeBase& base, Timestamp ts);
  /// For a time that is not written as a delta.
  uint64_t absolute(Timestamp ts) const {
    return static_cast<uint64_t>(ts.ns()) - static_cast<uint64_t>(origin_.ns());
  }

  Packet packet() {
    if (batch_.size() >= kBatchBytes) end_batch();
    Packet packet(packets_, proto::Trace::kPacket);
    packet.add_uint32(proto::TracePacket::kTrustedPacketSequenceId, kSequenceId);
    packet.add_uint32(proto::TracePacket::kSequenceFlags, proto::kNeedsIncrementalState);
    return packet;
  }
  /// `ts` must not be earlier than that of the packet before.
  Packet packet_at(Timestamp ts) {
    Packet timed = packet();
    timed.add_uint64(proto::TracePacket::kTimestamp,
                     absolute(ts) - absolute(std::exchange(latest_, ts)));
    return timed;
  }
  /// One that stands outside that order.
  Packet packet_apart(Timestamp ts);

  /// Ends the batch, although it is not full.
  void end_batch();
  bool has_batch() const { return !ended_.empty(); }
  /// Gives the oldest batch that has ended, and keeps the memory of what `batch` was.
  void take_batch(Bytes& batch);

 private:
  static constexpr uint32_t kSequenceId = 1;
  /// Perfetto wants compressed packets under 512 kB.
  static constexpr size_t kBatchBytes = 256 * kKiB;

  std::deque<Bytes> ended_;
  Bytes batch_;
  Bytes spare_;
  proto::Message<proto::Trace> packets_{batch_};
  Timestamp origin_;
  Timestamp latest_;
};

}  // namespace weft::perfetto
