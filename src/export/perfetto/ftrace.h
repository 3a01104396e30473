#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "export/groups.h"
#include "export/perfetto/packets.h"
#include "trace/trace.h"

namespace weft::perfetto {

/// Encodes ftrace events, in a bundle for each CPU. They may come in any order.
class FtraceWriter {
 public:
  /// The default is the idle task.
  struct Task {
    int32_t tid = 0;
    std::string_view name;
    int32_t priority = 120;
  };

  FtraceWriter(const Trace& trace, const ArgSets& args, PacketWriter& packets)
      : trace_(trace), args_(args), packets_(packets) {}

  void add_switch(Timestamp ts, uint32_t cpu, const Task& previous, std::string_view end_state,
                  const Task& next);
  void add_wake(const ThreadState& runnable, int32_t waker, const Task& woken);
  void add_interrupt(const Interrupt& interrupt);
  /// `kind` is kCpuFrequency or kCpuIdle.
  void add_cpu_state(proto::FtraceEvent kind, Timestamp ts, uint32_t cpu, uint32_t state);
  void add_generic(const KernelEvent& row, int32_t tid);

  void finish();

 private:
  using Event = proto::Message<proto::FtraceEvent>;

  /// Calls `fill` with the event.
  template <typename Fill>
  void add_event(Timestamp ts, uint32_t cpu, int32_t tid, Fill fill);
  void write_bundle(uint32_t cpu, Bytes& bundle);

  const Trace& trace_;
  const ArgSets& args_;
  PacketWriter& packets_;
  std::vector<Bytes> bundles_;  // by CPU
};

}  // namespace weft::perfetto
