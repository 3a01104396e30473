#include "python/analysis/loaded_trace.h"

#include <chrono>
#include <tuple>
#include <utility>

#include "base/job.h"
#include "request/report_pages.h"

namespace weft::python {

std::vector<sql::ResultColumn> SharedDatabase::query(const std::string& script,
                                                     const sql::Parameters& parameters,
                                                     const FrameChoice& frames) {
  std::unique_lock lock(turn_, std::defer_lock);
  while (!lock.try_lock_for(std::chrono::milliseconds(20))) stop_if_asked();
  if (!database_) database_.emplace(trace_);
  if (frames.as_typed() != chosen_frames_) {
    database_->choose_frames(frames.options());
    chosen_frames_ = frames.as_typed();
  }
  return database_->collect(script, parameters, [] { return !Job::current()->is_asked_to_stop(); });
}

bool SharedDatabase::is_in_use() { return !std::unique_lock(turn_, std::try_to_lock); }

LoadedTrace::LoadedTrace(TraceInput input, Trace trace)
    : input_(std::move(input)), title_(title_of(input_.paths())), trace_(std::move(trace)) {}

SharedDatabase& LoadedTrace::database() {
  // A query that was running at a fork never ends in the child, and leaves its database half
  // changed. That one cannot even be destroyed.
  if (std::exchange(process_, getpid()) != getpid() && database_->is_in_use()) {
    std::ignore = database_.release();
    database_ = std::make_unique<SharedDatabase>(trace_);
  }
  return *database_;
}

}  // namespace weft::python
