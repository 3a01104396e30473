#pragma once

#include <map>
#include <set>
#include <vector>

#include "format/chunk.h"
#include "import/weft/block_pipeline.h"
#include "import/weft/clocks.h"
#include "import/weft/core_causality.h"
#include "import/weft/names.h"
#include "import/weft/record_cursor.h"
#include "import/weft/system_threads.h"
#include "import/weft/work_joiner.h"
#include "trace/builder.h"

namespace weft {

/// Joins the fragments of a capture's programs and cores, and turns their events into rows. Each
/// writer's chunks must come in order, and any of them may be missing. A new type of record is a
/// case in `read_event`, or in WorkJoiner::read.
class ChunkDecoder {
 public:
  ChunkDecoder(TraceBuilder& builder, Clocks& clocks, SharedNames& names, WorkJoiner& work,
               SystemThreads& system_threads, Timestamp capture_start)
      : builder_(builder),
        clocks_(clocks),
        names_(names),
        work_(work),
        system_threads_(system_threads),
        capture_start_(capture_start) {}

  /// Takes the block's pieces. `source` must stay in place until `finish`.
  void join_block(OpenBlock& block, SourceNames& source);

  /// Chunks are being passed over on purpose, so the next gap of each writer is no loss.
  void expect_gaps() { ++skips_; }
  /// The reason for the other gaps, from here on.
  void blame_gaps_on(LossReason reason) { gap_reason_ = reason; }

  /// Closes what is still open. Returns the last time that any writer was known to run.
  Timestamp finish();

 private:
  struct OpenScope {
    format::RecordType type;
    uint32_t row;  // in the table for that type; on a core, the frame or task around this one
    Ticks ticks;
  };

  struct Writer {
    ThreadId thread;
    TrackId track;
    std::vector<OpenScope> scopes;
    /// Of its latest record.
    Timestamp ts = kEarliestRecorded;
    Timestamp chunk_end = kEarliestRecorded;
    format::ChunkHeader chunk{};
    uint32_t skips = 0;

    // A core has no thread, and so no rows for its frame and task scopes: its slices say it.
    TrackId core;
    FrameId frame;
    TaskId task;
    CoreCausality causality;
  };

  /// A kThreadSliceAt. It waits for the end, since its thread's own chunks may come later.
  struct ReportedSlice {
    ProcessId process;
    uint32_t tid;
    FrameId frame;
    Slice slice;
  };

  using Events = std::span<const Fragment::Event>;

  void join_piece(Fragment& fragment, Fragment::Piece& piece);
  void join_event(Writer& writer, const Fragment::Event& event, RecordedClock& clock);
  ProcessId read_process(Events& events);
  void name_thread(const Writer& writer, const format::ChunkHeader& header, bool is_new);
  Writer& writer_of(const format::ChunkHeader& header, Timestamp begin);
  void note_gap(const Writer& writer, const format::ChunkHeader& header, Timestamp begin);
  void adopt_context(Writer& writer, Events& events, const ClockFit& fit);
  bool read_event(Writer& writer, Record& record, Ticks ticks);
  bool read_core_event(Writer& writer, Record& record, Ticks ticks, Timestamp ts,
                       RecordedClock& clock);

  void open_scope(Writer& writer, format::RecordType type, Ticks ticks, Record& record);
  void close_scope(Writer& writer, Timestamp ts, bool incomplete);
  void close_scopes_from(Writer& writer, size_t depth);

  EventName& name_of(const Record& record);
  void read_instant(const Writer& writer, Record& record);
  void read_counter(Writer& writer, Record& record, Number value);
  void read_log(Writer& writer, Record& record);
  void read_thread_slice(const Writer& writer, Record& record);
  void add_reported_slices();
  void warn_of_reset(const Writer& writer, const format::ChunkHeader& header, Timestamp begin);
  void warn_of_last_words(const Writer& writer, const SourceNames::LastSeen& seen);
  std::string seconds(Timestamp ts) const;

  TraceBuilder& builder_;
  Clocks& clocks_;
  SharedNames& names_;
  WorkJoiner& work_;
  SystemThreads& system_threads_;
  Timestamp capture_start_;
  SourceNames* source_ = nullptr;
  /// Of the current chunk: its source's, or one that was forked from that.
  ProcessId process_;
  EventName inline_name_;
  std::map<std::pair<SourceNames*, uint32_t>, Writer> writers_;
  std::vector<ReportedSlice> reported_slices_;
  /// What threads call themselves in the instant "thread_name", which outranks all other names.
  std::map<ThreadId, StringId> stated_names_;
  /// By core.
  std::map<TrackId, Id<Log>> last_logs_;
  std::set<uint64_t> clocks_after_resets_;
  uint32_t skips_ = 0;
  LossReason gap_reason_ = LossReason::kDamaged;
};

}  // namespace weft
