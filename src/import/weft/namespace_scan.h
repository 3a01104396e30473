#pragma once

#include <map>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "import/weft/chunk_cursor.h"
#include "import/weft/names.h"
#include "import/weft/outer_ids.h"

namespace weft {

/// By pid and the number that goes with it: the row, and the source that named it.
using TracedProcesses = std::map<std::pair<uint64_t, uint64_t>, std::pair<ProcessId, uint32_t>>;

/// The start in that number, which /proc has rounded down.
Timestamp start_in(uint64_t process_number);

/// The kernel's ids for the processes and threads of programs in other pid namespaces.
struct OuterIds {
  /// The row of a buffer's founder; and for a child that it has forked, its pid and when.
  using Program = std::tuple<ProcessId, uint32_t, Timestamp>;
  /// A pid, and its start.
  using Process = std::pair<uint32_t, Timestamp>;

  std::map<Program, Process> processes;
  /// By process, inner tid and birth.
  std::map<std::tuple<Process, uint32_t, Timestamp>, uint32_t> threads;

  /// Of the last to get that inner tid by `ts`; 0 if there is none.
  uint32_t tid_of(const Process& process, uint32_t inner_tid, Timestamp ts) const;
};

/// A look through a capture's chunks before they are read, for the evidence of outer_ids.h. It
/// takes all those of programs, and then those of the system.
class NamespaceScan {
 public:
  NamespaceScan(const TracedProcesses& traced, const std::map<uint32_t, SourceNames>& sources,
                TraceBuilder& builder);

  bool is_needed() const { return is_needed_; }
  void scan(ChunkCursor& chunks, const SourceNames& source, const ClockFit& fit);
  OuterIds finish();

 private:
  static constexpr size_t kNone = NamespaceEvidence::kNone;

  /// A writer was running at some time between these two.
  struct Moment {
    Timestamp from;
    Timestamp to;
    size_t writer = 0;
    bool is_covered = false;
    /// The kernel's events of that time are not all there.
    bool is_spoiled = false;
    std::vector<size_t> running;
  };

  struct Run {
    size_t thread = kNone;
    Timestamp since;
  };

  struct Kernel {
    /// By tid: the living threads that may be in another namespace.
    std::unordered_map<uint32_t, size_t> threads;
    std::map<uint16_t, Run> cpus;
    /// The birth that the next kThreadInfo is of.
    NamespaceEvidence::KernelThread newborn;
    Timestamp covered_from;
    Timestamp covered_to = kMinTimestamp;
  };

  void scan_program(ChunkCursor& records, const format::ChunkHeader& header,
                    const SourceNames& source, const ClockFit& fit);
  size_t forked_program(ProcessId founder, Record& record);
  void add_moment(size_t writer, Ticks ticks, const ClockFit& fit);

  void scan_system(ChunkCursor& records, const format::ChunkHeader& header,
                   const SourceNames& source);
  void hear_description(Kernel& kernel, Record& record);
  size_t kernel_process(uint32_t pid, Timestamp start);
  void hear_switch(Kernel& kernel, Record& record, Timestamp ts);
  void end_run(const Run& run, Timestamp end);
  void end_coverage(Kernel& kernel);
  std::span<Moment> moments_near(Timestamp from, Timestamp to);

  bool is_needed_ = false;
  NamespaceEvidence evidence_;
  std::map<OuterIds::Program, size_t> programs_;
  /// By source and its number there: the writer, and how many of its chunks have been seen.
  std::map<std::pair<const void*, uint32_t>, std::pair<size_t, size_t>> writers_;
  std::vector<Moment> moments_;
  std::map<const void*, Kernel> kernels_;
  std::map<OuterIds::Process, size_t> kernel_processes_;
};

}  // namespace weft
