#pragma once

#include <functional>
#include <list>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "capture/programs/lobby.h"
#include "capture/programs/program_source.h"

namespace weft {

/// The programs of a capture, from their arrival in its lobby until they are let go.
class ProgramSet {
 public:
  /// `on_ring` is called on another thread, when a program needs the recorder.
  ProgramSet(Lobby& lobby, const CaptureContext& context, std::function<uint32_t()> new_source,
             std::function<void(const std::string&)> tell, std::function<void()> on_ring);
  ProgramSet(const ProgramSet&) = delete;
  ProgramSet& operator=(const ProgramSet&) = delete;
  ~ProgramSet() { release(false, ""); }

  auto begin() { return programs_.begin(); }
  auto end() { return programs_.end(); }

  /// Calls `joined` for each.
  void admit_arrivals(const std::function<void(ProgramSource&)>& joined);
  /// Marks that process's events as lost.
  void note_failure(const Lobby::Failure& failure);
  /// Keeps the buffers ahead of their programs, and within the capture's share of what is free.
  void provide_memory(Timestamp time);
  /// Finishes with those that `check` has found to have ended.
  void remove_ended();

  /// Their sites go back to costing nothing.
  void stop();
  /// Takes the rest of their events.
  void finish();
  /// Any that waits for the file goes on.
  void release(bool succeeded, std::string_view farewell);

 private:
  ProgramSource* admit(const BufferPlace& place);
  void measure_memory();

  Lobby& lobby_;
  CaptureContext context_;
  std::function<uint32_t()> new_source_;
  std::function<void(const std::string&)> tell_;
  std::function<void()> on_ring_;
  std::optional<Doorbell> doorbell_;
  std::list<ProgramSource> programs_;
  std::set<uint64_t> unreachable_;
  /// Programs may be joining already when the capture begins.
  bool has_newcomer_ = true;
  Timestamp next_measure_;
};

}  // namespace weft
