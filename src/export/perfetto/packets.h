#pragma once

#include <string>

#include "base/file.h"
#include "base/units.h"
#include "export/perfetto/proto.h"

namespace weft::perfetto {

/// The file's one sequence of packets. Times are written as deltas, and packets are compressed in
/// batches. A packet is complete when its `Packet` is destroyed; only one may exist at a time.
class PacketWriter {
 public:
  using Packet = proto::Message<proto::TracePacket>;

  explicit PacketWriter(const File& file);

  /// Makes `ts` Perfetto's time 0. Only before the first packet with a time.
  void count_from(Timestamp ts) { latest_ = ts; }

  Packet packet();
  /// `ts` must not be earlier than that of the packet before.
  Packet packet_at(Timestamp ts);

  void flush();

 private:
  const File& file_;
  std::string batch_;
  proto::Message<proto::Trace> packets_{batch_};
  Timestamp latest_ = 0;
};

}  // namespace weft::perfetto
