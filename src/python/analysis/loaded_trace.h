#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "analysis/sql/database.h"
#include "analysis/sql/result_column.h"
#include "report/report.h"
#include "request/frame_choice.h"
#include "request/trace_input.h"

namespace weft::python {

/// A trace's one database, which keeps the user's tables and views. Jobs take turns with it.
class SharedDatabase {
 public:
  explicit SharedDatabase(const Trace& trace) : trace_(trace) {}

  /// Only for a Job.
  std::vector<sql::ResultColumn> query(const std::string& script, const sql::Parameters& parameters,
                                       const FrameChoice& frames);
  bool is_in_use();

 private:
  const Trace& trace_;
  std::timed_mutex turn_;
  std::optional<sql::Database> database_;
  std::string chosen_frames_;
};

/// What a weft.Trace holds. Any number of jobs may read it.
class LoadedTrace {
 public:
  LoadedTrace(TraceInput input, Trace trace);
  LoadedTrace(const LoadedTrace&) = delete;
  LoadedTrace& operator=(const LoadedTrace&) = delete;

  const TraceInput& input() const { return input_; }
  const Trace& trace() const { return trace_; }
  report::Subject as_subject() const { return {trace_, title_}; }

  /// Call it with the GIL.
  SharedDatabase& database();

 private:
  TraceInput input_;
  std::string title_;
  Trace trace_;
  std::unique_ptr<SharedDatabase> database_ = std::make_unique<SharedDatabase>(trace_);
  pid_t process_ = getpid();
};

}  // namespace weft::python
