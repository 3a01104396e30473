#pragma once

#include <array>
#include <map>
#include <string>

#include "capture/buffer_notes.h"
#include "capture/capture_report.h"
#include "capture/chunk_splitter.h"
#include "capture/host_clock.h"
#include "capture/mapped_buffer.h"
#include "capture/source_stream.h"

namespace weft {

/// What the sources of one capture share.
struct CaptureContext {
  const format::Settings& settings;
  const HostClock& clock;
  BlockWriter& writer;
  CaptureReport& report;
};

/// Moves the events of one traced process from its buffer to the file.
class ProgramSource {
 public:
  /// Throws if `path` is no buffer.
  ProgramSource(const std::string& path, uint32_t source, const CaptureContext& context);

  const std::string& path() const { return buffer_.path(); }
  pid_t pid() const { return static_cast<pid_t>(process_.pid); }
  /// Whether the process can still write.
  bool is_alive();

  /// Takes the full slots, in stream mode. Returns the share of the buffer that they were.
  double poll();
  /// Also takes what has been published in open slots, and writes all that is waiting.
  void flush();
  void stop() const { buffer_.stop_writer(); }
  /// Takes the rest, in any mode.
  void finish();

 private:
  enum class Take { kFullSlots, kAllSlots, kAllSlotsForTheLastTime };

  struct OpenSlot {
    uint64_t stamp = 0;
    ChunkSplitter splitter;
    std::string thread_name;  // as last seen in /proc
  };

  size_t take_slots(Take take);
  void take_slot(uint32_t index, uint64_t stamp, Take take);
  void note_thread_name(const format::ChunkHeader& chunk, OpenSlot& slot);
  void note_process();
  void note_tallies();
  void write_batch();

  CaptureContext context_;
  MappedBuffer buffer_;
  format::ProcessInfo process_;
  bool shares_our_pids_;
  SourceStream stream_;
  NameCopier names_;
  SyncCopier syncs_;
  std::map<uint32_t, OpenSlot> open_slots_;
  std::array<format::Tally, format::kTallies> tallies_taken_{};
  uint64_t alive_ticks_ = 0;
};

}  // namespace weft
