// Exports are judged by Perfetto's own trace processor.
#pragma once

#include <string>
#include <string_view>

#include "support/open_builder.h"
#include "support/shell.h"
#include "trace/builder.h"

namespace weft::test {

/// A trace in the making, with one process "app" (10) and its thread "main" (11).
struct Sketch : OpenBuilder {
  Sketch();

  TrackId engine(std::string_view name) { return engine_track(text("npu"), text(name)); }
  SliceId slice(TrackId track, std::string_view name, int64_t begin_ns, Duration dur);
  TaskId task(std::string_view name) { return trace().tasks.add({.name = text(name)}); }
  void run(TaskId task, TrackId engine, int64_t begin_ns, Duration dur);

  ProcessId process;
  ThreadId thread;
  TrackId main;
};

class PerfettoTest : public ShellTest {
 protected:
  void SetUp() override;

  /// Writes trace.pftrace. Expects a clean import, and the same slices, instants, runs,
  /// arguments and flows as the trace has.
  void convert(const Trace& trace) const;
  void convert(TraceBuilder& builder) const { convert(std::move(builder).finish()); }

  /// Perfetto's rows for trace.pftrace, without header and last newline. Cells are joined by "|".
  std::string perfetto(const std::string& sql) const;

  /// Gives a row for each kind of trouble that Perfetto had with the file.
  static const std::string kImportProblems;
};

}  // namespace weft::test
