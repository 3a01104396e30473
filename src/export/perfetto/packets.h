#pragma once

#include <string>

#include "base/file.h"
#include "base/units.h"
#include "export/perfetto/proto.h"
#include "trace/time_base.h"

namespace weft::perfetto {

/// The file's one sequence of packets. Times are written as deltas, and packets are compressed in
/// batches. A packet is complete when its `Packet` is destroyed; only one may exist at a time.
class PacketWriter {
 public:
  using Packet = proto::Message<proto::TracePacket>;

  explicit PacketWriter(const File& file);

  /// Makes `ts` Perfetto's time 0. Only before the first packet with a time.
  void count_from(Timestamp ts) { origin_ = latest_ = ts; }
  /// Says what the machine's other clocks read at `ts`, so that the file can be aligned with
  /// others.
  void write_clocks(const TimeBase& base, Timestamp ts);
  /// For a time that is not written as a delta.
  uint64_t absolute(Timestamp ts) const {
    return static_cast<uint64_t>(ts.ns()) - static_cast<uint64_t>(origin_.ns());
  }

  Packet packet();
  /// `ts` must not be earlier than that of the packet before.
  Packet packet_at(Timestamp ts);
  /// One that stands outside that order.
  Packet packet_apart(Timestamp ts);

  void flush();

 private:
  const File& file_;
  std::string batch_;
  proto::Message<proto::Trace> packets_{batch_};
  Timestamp origin_;
  Timestamp latest_;
};

}  // namespace weft::perfetto
