#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "import/perfetto/batch.h"
#include "import/perfetto/clocks.h"
#include "import/perfetto/context.h"
#include "import/perfetto/events.h"
#include "import/perfetto/ftrace_queue.h"
#include "import/perfetto/sequence.h"
#include "import/perfetto/statistics.h"
#include "import/perfetto/threads.h"
#include "import/perfetto/tracks.h"

namespace weft::pftrace {

/// What a file may say of a machine after the events that need it. It outlives a pass.
struct Foresight {
  Clocks clocks;
  KnownDescriptors descriptors;
};

/// Reads the packets of one machine, which has its own sequences, clocks, threads and CPUs.
class Machine {
 public:
  Machine(Context& context, Foresight& foresight)
      : context_(context),
        clocks_(foresight.clocks),
        tracks_(context, threads_, foresight.descriptors) {}

  /// Throws BadPacket.
  void read(const Packet& packet, Batch& batch);
  bool had_late_descriptor() const { return tracks_.had_late_descriptor(); }

  struct Outcome {
    uint32_t cpus = 0;
    bool has_vendor_fields = false;
  };
  /// Replays what had to wait for the end of the file.
  Outcome finish(const MachinePlace& place);

 private:
  /// A reading of /proc. What its ids mean depends on the kernel's events before it.
  struct Poll {
    Timestamp ts;
    Tag tag = 0;
    uint64_t place = 0;
    std::string message;
  };

  Sequence& sequence_of(const Packet& packet);
  void update_state(const Packet& packet, Sequence& sequence);
  void read_defaults(std::string_view message, uint32_t sequence_id, Sequence& sequence);
  void read_timeless(const WireField& payload, Sequence& sequence);
  void read_old_thread(std::string_view message, Sequence& sequence);
  void add_poll(const WireField& payload, MaybeTime ts);
  void add_trigger(std::string_view message, MaybeTime ts);
  void read_buffer_stats(std::string_view message);
  void read_poll(const Poll& poll, Statistics& statistics);
  void add_sample(SampleQueue::Sample sample, const MachinePlace& place);
  void begin_next_trace();
  void end_sequences();

  Context& context_;
  Clocks& clocks_;
  Threads threads_{context_};
  Tracks tracks_;
  EventReader events_{context_, clocks_, threads_, tracks_};
  FtraceQueue ftrace_{context_, clocks_};
  std::vector<Poll> polls_;
  SampleQueue samples_{context_};

  std::map<uint32_t, Sequence> sequences_;
  Sequence* latest_sequence_ = nullptr;
  uint32_t latest_sequence_id_ = 0;

  std::string kernel_release_;
  std::string cpu_info_;
  bool has_config_ = false;
  bool was_overwritten_ = false;
  bool was_full_ = false;
};

}  // namespace weft::pftrace
