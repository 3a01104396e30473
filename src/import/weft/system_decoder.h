#pragma once

#include <array>
#include <map>
#include <vector>

#include "import/weft/call_decoder.h"
#include "import/weft/chunk_cursor.h"
#include "import/weft/names.h"
#include "import/weft/system_threads.h"
#include "trace/scheduler_replay.h"

namespace weft {

/// Turns the chunks of a capture's system sources into rows. Each source's chunks must come in
/// order, and any of them may be missing.
class SystemDecoder {
 public:
  SystemDecoder(TraceBuilder& builder, SystemThreads& threads)
      : builder_(builder), threads_(threads) {}

  /// `names` must be those of a system source, and stay in place until `finish`.
  void read_block(ChunkCursor& chunks, const SourceNames& names);

  /// Ends what is still open, and returns the losses without adding them.
  std::vector<Loss> finish();

 private:
  struct Cpu {
    uint32_t running = format::kUnknownThread;
    /// The latest, in `losses_`.
    std::optional<size_t> overrun;
  };

  struct Source {
    const SystemNames& names;
    const std::vector<EventName>& events;
    SchedulerReplay scheduler;
    CallDecoder calls;
    std::vector<Cpu> cpus;
    /// Of its latest record. Times are made to rise strictly, so that ties cannot hide the order.
    Timestamp ts = kEarliestRecorded;
    std::optional<Timestamp> chunk_end;

    Cpu& cpu(size_t number) {
      if (number >= cpus.size()) cpus.resize(number + 1);
      return cpus[number];
    }
  };

  void note_source(const SystemNames& names);
  void read_chunk(Source& source, const format::ChunkHeader& header, ChunkCursor& records);
  void note_gap(Source& source, Timestamp end);
  bool read_event(Source& source, Record& record);

  void read_switch(Source& source, Record& record);
  void read_wake(Source& source, Record& record);
  void read_interrupt(Source& source, Record& record);
  void read_tracepoint(Source& source, Record& record);
  void read_overrun(Source& source, Record& record);
  void read_process_counter(Source& source, Record& record);
  Id<Counter> add_value(Source& source, uint16_t counter, ProcessId process, Number value);

  StringId state_name(char letter);
  StringId missing_name(std::string_view noun, uint32_t id);

  TraceBuilder& builder_;
  SystemThreads& threads_;
  std::map<const SourceNames*, Source> sources_;
  std::array<StringId, 256> state_names_;
  std::vector<Loss> losses_;
  bool has_switches_ = false;
};

}  // namespace weft
