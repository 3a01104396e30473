#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "import/text/line.h"
#include "trace/builder.h"

namespace weft::text {

/// The rows that lines name, as in task_id=conv/17. The first mention makes a row from the name
/// alone, since the row's own line may come later, or have been filtered out. Throws BadLine.
class References {
 public:
  explicit References(TraceBuilder& builder) : builder_(builder) {}

  /// None for an empty value, which differs from "".
  StringId text(const LineField& field);
  ProcessId process(const LineField& field);
  ThreadId thread(const LineField& field);
  TrackId track(const LineField& field);
  /// `ts` stands in for its start until its own line comes.
  FrameId frame(const LineField& field, Timestamp ts);
  TaskId task(const LineField& field);
  BinaryId binary(const LineField& field);
  CallsiteId callsite(const LineField& field);
  /// None unless its line has been read.
  SliceId slice(const LineField& field) const;
  InstantId instant(const LineField& field) const;

  // The row's own line has been read.
  void define(FrameId frame);
  void define(TaskId task);
  void define(const LineField& name, SliceId slice);
  void define(const LineField& name, InstantId instant);

  /// Another log begins, with its own frames, tasks, slices and stacks.
  void forget_work();
  /// Counts the rows that had no line, and orders the others as their lines were.
  void finish();

 private:
  template <typename Row>
  using ByName = std::unordered_map<std::string, Id<Row>>;

  /// A pid, tid or frame number, which may end in #2.
  static MaybeInt number(std::string_view name, std::string_view part);
  /// From the first two of `parts`; none if both are empty.
  ProcessId owner(std::string_view name, std::span<const std::string_view> parts);

  TraceBuilder& builder_;
  ByName<Process> processes_;
  ByName<Thread> threads_;
  ByName<Track> tracks_;
  ByName<Frame> frames_;
  ByName<Task> tasks_;
  ByName<Slice> slices_;
  ByName<Instant> instants_;
  ByName<Binary> binaries_;
  ByName<Callsite> callsites_;
  /// Each row's place among the lines of its table; 0 while it has had none.
  std::unordered_map<uint32_t, uint64_t> frame_lines_;
  std::unordered_map<uint32_t, uint64_t> task_lines_;
  uint64_t lines_ = 0;
};

}  // namespace weft::text
