#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "import/weft/block_pipeline.h"
#include "import/weft/clocks.h"
#include "import/weft/missing_blocks.h"
#include "import/weft/names.h"
#include "import/weft/system_threads.h"
#include "import/weft/work_joiner.h"
#include "trace/builder.h"
#include "trace/window.h"

namespace weft {

/// Reads the blocks of one capture: first all its notes, since events need names and clocks, and
/// then the chunks. It accounts for the blocks that are missing.
class CaptureReader {
 public:
  /// Reads the notes. `first_damage` is the offset of bytes in the file that were no block.
  CaptureReader(std::vector<Block> blocks, std::optional<uint64_t> first_damage,
                BlockDecoder& decoder, TraceBuilder& builder);

  Timestamp start() const { return start_.value_or(Timestamp()); }
  /// Whether the recorder meant what is before the start, or after some time, to be left out.
  bool is_cut_at_start() const { return kept_from_.has_value(); }
  std::optional<Timestamp> kept_to() const { return kept_to_; }
  const TimeBase& time_base() const { return time_base_; }

  size_t block_count() const { return blocks_.size(); }
  /// What tells a block of chunks from all others, in whichever file it is.
  using BlockIdentity = std::tuple<uint32_t, uint64_t, uint64_t>;
  /// Leaves out the blocks that are in `known`, and adds the rest. Returns whether there were any.
  bool leave_out_copies(std::set<BlockIdentity>& known);

  /// No other slices are needed, nor any arguments, nor the machine's events. Some are still read.
  void want_only_slices(const HashSet<StringId>& names);
  /// Decides which chunks to read, and returns their size in the file.
  uint64_t choose_blocks(const Window& window, Timestamp origin);
  /// It is of devices, and of no program.
  bool has_only_cores() const;
  bool has_switches() const;
  /// For how long both were recording. Not positive if they never were at once.
  Duration time_shared_with(const CaptureReader& other) const;
  /// Lets the programs find their threads among the kernel's in `witness`, a capture of the same
  /// boot. That must be read first, and outlast the reading of this.
  void borrow_kernel_of(CaptureReader& witness);
  bool borrows_kernel() const { return borrowed_threads_ != nullptr; }
  /// Returns the time at which the capture ends. Calls `advance` with the size of each block. It
  /// reads the `guests` too, which have only cores, so that the tasks of both sides are joined.
  Timestamp read_chunks(const std::function<void(uint64_t)>& advance,
                        std::span<CaptureReader* const> guests);

 private:
  struct LossNote {
    uint32_t source;
    format::LossKind kind;
    uint64_t events;
    uint64_t clock;
    Ticks begin;
    Ticks end;
  };

  enum class Author : uint8_t { kNobody, kSystem, kProgram, kCore };

  void note_damage(size_t index);
  void join_blocks(std::span<const size_t> chosen, const std::function<void(OpenBlock&)>& work,
                   const std::function<void(OpenBlock&)>& join,
                   const std::function<void(uint64_t)>& advance);
  void read_process(Record& record, uint32_t source);
  bool read_note(Record& record, uint32_t source, BlockFacts& facts);
  std::vector<Loss> read_system_chunks(SystemThreads& threads,
                                       const std::function<void(uint64_t)>& advance);
  void find_outer_ids();
  Author author_of(size_t index) const;
  std::vector<size_t> blocks_by(Author author, bool are_wanted) const;
  std::vector<size_t> blocks_before(Timestamp ts, std::initializer_list<Author> authors);
  void want_blocks(Author author, Timestamp from);
  void want_begins_of_work();
  void want_states_of_threads(Timestamp from);
  Timestamp read_writers(WorkJoiner& work, SystemThreads& system_threads,
                         const std::function<void(uint64_t)>& advance);
  SourceNames& source_names(uint32_t source);
  const ClockFit& fit_of(size_t index);
  Timestamp time_of(uint64_t clock, Ticks ticks);
  void add_noted_losses(Timestamp end);

  std::vector<Block> blocks_;
  std::vector<BlockFacts> facts_;
  std::vector<bool> wanted_;
  std::vector<bool> is_left_out_;
  /// Every event between these is in a wanted block.
  Timestamp from_ = kEarliestRecorded;
  Timestamp to_ = kLatestRecorded;
  std::optional<uint64_t> first_damage_;
  TraceBuilder& builder_;
  Clocks clocks_;
  SharedNames names_;
  std::map<uint32_t, SourceNames> sources_;
  TracedProcesses processes_;
  SystemThreads system_threads_{builder_, processes_};
  SystemThreads* borrowed_threads_ = nullptr;
  std::vector<LossNote> losses_;
  std::optional<Timestamp> start_;
  std::optional<Timestamp> end_;
  std::optional<Timestamp> kept_from_;
  std::optional<Timestamp> kept_to_;
  /// The recorder was still running then.
  std::optional<Timestamp> first_sync_;
  Timestamp last_sync_ = kEarliestRecorded;
  TimeBase time_base_{.at_zero = {0}};
};

}  // namespace weft
