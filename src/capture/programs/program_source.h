#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "capture/capture_report.h"
#include "capture/host_clock.h"
#include "capture/programs/buffer_notes.h"
#include "capture/programs/doorbell.h"
#include "capture/programs/family.h"
#include "capture/programs/mapped_buffer.h"
#include "capture/programs/slot_reader.h"
#include "capture/programs/thread_names.h"
#include "capture/source_stream.h"

namespace weft {

/// What the programs of one capture share.
struct CaptureContext {
  const format::Announcement& announcement;
  HostClock& clock;
  BlockSink& sink;
  CaptureReport& report;
  bool is_system_wide = false;
  /// Null where each buffer has its own.
  format::Commons* commons = nullptr;
};

/// One traced program, with the children that it forks: moves their events from its buffer to the
/// file, and hears their requests.
class ProgramSource {
 public:
  ProgramSource(MappedBuffer buffer, uint32_t source, const CaptureContext& context);

  const MappedBuffer& buffer() const { return buffer_; }
  /// Nothing if it is in another pid namespace.
  std::optional<pid_t> pid() const;
  /// What we call it even so, if it is still there.
  std::optional<pid_t> outer_pid() const;
  std::string name() const;
  uint32_t source() const { return stream_.source(); }

  /// For a buffer that was dormant: forgets its past, and lets it heed its orders.
  void begin_anew();
  /// For one of a killed recorder.
  void resume(uint32_t last_crc) { slots_.resume(last_crc); }

  /// For a buffer that has its own commons.
  void listen(const std::function<void()>& on_ring) { doorbell_.emplace(commons(), on_ring); }
  format::Commons& commons() const;

  /// Looks which of its processes can still write.
  Family::News check();
  bool is_alive() const { return family_.is_alive(); }
  /// Each of them has ended, or is in exit(). Only where the last of them waits for the file.
  bool is_leaving() const;

  /// One of them is in a sandbox, where it can neither get memory by itself nor call us.
  bool is_confined() const;
  /// How many slots it can get memory for.
  uint32_t capacity() const;
  /// Gives memory to the slots that it will need next, so that it need not ask the kernel.
  void reserve_ahead();

  /// Those that have come. The ring keeps their moments until `acknowledge`.
  std::vector<format::Request> read_requests();
  void acknowledge() const;
  void answer(const format::Request& request, uint32_t file_number) const;

  /// Takes what cannot wait in any mode.
  void take_syncs() {
    if (syncs_.has_backlog(*buffer_)) syncs_.copy_new(*buffer_, stream_);
  }
  bool has_backlog() const { return slots_.has_backlog(capacity()); }
  /// Takes the full slots. Returns the share of the buffer that they were.
  double take_full_slots();
  /// Frees the slots of forked writers that have ended in their first, which they mostly left
  /// empty.
  void take_short_lives();
  /// Also takes what has been published in open slots, and writes all that is waiting.
  void flush();
  /// If a library is keeping events back.
  std::optional<Timestamp> deferred_since() const;
  /// Writes what has been taken.
  void write_batch();
  void release_taken() { slots_.release_taken(); }
  /// Takes the rest.
  void finish();

 private:
  size_t take_slots(SlotReader::Take take);
  uint64_t plausible(uint64_t ticks) const;
  void add_chunk(format::ChunkHeader chunk, ChunkSplitter::Words context,
                 ChunkSplitter::Words records);
  void note_other_namespace(ChunkSplitter::Words context, ChunkSplitter::Words records);
  bool next_request_is_abandoned();
  void note_shortage();
  void note_tallies(uint64_t earlier_flush_ticks);
  void note_unreported(uint64_t begin_ns, uint64_t end_ns);
  void note_loss(format::LossKind kind, uint64_t events, uint64_t begin_ticks, uint64_t end_ticks);

  CaptureContext context_;
  MappedBuffer buffer_;
  format::ProcessInfo process_;
  uint64_t clock_;
  bool shares_our_pids_;
  bool has_noted_other_namespace_ = false;
  SourceStream stream_;
  SlotReader slots_;
  NameCopier names_;
  SyncCopier syncs_;
  Family family_;
  ThreadNames thread_names_;
  std::optional<Doorbell> doorbell_;
  uint32_t slots_in_use_seen_ = 0;
  std::array<uint64_t, format::kTallies> tallied_until_{};
  uint32_t requests_read_;
  std::optional<Timestamp> request_missing_since_;
  uint64_t alive_ticks_ = 0;
  /// All that was published before this has been taken.
  uint64_t flushed_ticks_;
};

}  // namespace weft
