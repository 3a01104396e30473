#pragma once

#include <bit>
#include <optional>
#include <vector>

#include "capture/deadlines/wake_up_watch.h"
#include "capture/system/chunk_writer.h"
#include "capture/system/system_source.h"
#include "capture/system/thread_table.h"

namespace weft {

/// Turns the kernel's events into records, whichever interface they came by. The events of all
/// CPUs go into one series of chunks, in order of time. A chunk describes every thread that it
/// mentions, and begins with what each CPU is doing.
class KernelWriter {
 public:
  KernelWriter(const SystemContext& context, format::SystemScope scope, Timestamp start);

  /// For definitions, and the time that has been reached.
  ChunkWriter& chunks() { return chunks_; }
  ThreadTable& threads() { return threads_; }

  /// Comes before the calls below, once for each of the kernel's events.
  void begin_event(uint32_t cpu, Timestamp time);

  void name_thread(uint32_t tid, const ThreadName& name);
  /// Writes nothing if that is no news.
  void found_running(uint32_t tid);

  /// The scheduler has counted this much more running time. The thread's next switch has the sum.
  void charge(uint32_t tid, uint64_t ns);
  void add_switch(char state, uint32_t next, int16_t priority);
  void add_wake(uint32_t tid, uint32_t waker);
  void add_fork(uint32_t tid, uint32_t parent, bool is_process);
  void add_exit(uint32_t tid);
  /// `draft` may mention `tid`.
  void add(format::Draft& draft, uint32_t tid);
  void add_interrupt(uint16_t name, Duration duration);
  void add_counter(uint16_t name, int64_t value);

  /// `cpu` has no events from the time that has been reached until `end`. `events` may be 0 for
  /// unknown, until `count_last_overrun`.
  void add_overrun(uint32_t cpu, Timestamp end, uint64_t events);
  void count_last_overrun(uint32_t cpu, uint64_t events);

  /// No event before `time` is still to come.
  void reach(Timestamp time);
  void flush();

 private:
  struct Overrun {
    Timestamp begin;
    Timestamp end;
    uint64_t events = 0;
  };

  struct Cpu {
    uint32_t running = format::kUnknownThread;
    int16_t priority = format::kUnknownPriority;
    /// The last chunk that says who is running.
    uint32_t told_in = ThreadTable::kNoChunk;
    Overrun overrun;
  };

  template <typename Payload>
  void write(format::RecordType type, uint32_t id, Payload payload) {
    const auto word = std::bit_cast<format::Word>(payload);
    chunks_.add(type, static_cast<uint16_t>(id), {&word, 1});
  }

  void make_room();
  void describe(uint32_t tid);
  void write_running(uint32_t cpu);
  void write_overrun(uint32_t cpu);

  ChunkWriter chunks_;
  ThreadTable threads_;
  decltype(SystemContext::count_overrun) count_overrun_;
  std::optional<WakeUpWatch> watch_;
  std::vector<Cpu> cpus_;
  uint32_t cpu_ = 0;
};

}  // namespace weft
