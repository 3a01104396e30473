#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "base/hash_map.h"
#include "export/perfetto/layout.h"
#include "export/perfetto/packets.h"
#include "trace/trace.h"

namespace weft::perfetto {

/// Writes samples as Perfetto's own profiler does. Each brings the parts of its stack that no
/// earlier one had. An inlined call is a frame of its own, at the address of its caller.
class SampleWriter {
 public:
  SampleWriter(const Trace& trace, const Layout& layout, PacketWriter& packets)
      : trace_(trace), layout_(layout), packets_(packets) {}

  void write(const StackSample& sample);

 private:
  // Each writes its part unless that is done, and returns its iid.
  uint64_t intern_stack(CallsiteId innermost);
  uint64_t intern_frame(CallsiteId id);
  uint64_t intern_mapping(BinaryId id);
  uint64_t intern_text(proto::InternedData table, uint64_t iid, std::string_view text);
  /// True the first time.
  bool is_new(proto::InternedData table, uint64_t iid);

  const Trace& trace_;
  const Layout& layout_;
  PacketWriter& packets_;
  HashSet<std::array<uint64_t, 2>> written_;
  /// The first callsite with each content. Those that differ only in their callers share a frame.
  HashMap<std::array<int64_t, 6>, CallsiteId> frames_;
  Bytes new_parts_;  // the InternedData of the packet being written
};

}  // namespace weft::perfetto
