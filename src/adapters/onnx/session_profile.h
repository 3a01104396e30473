#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "adapters/onnx/calls.h"
#include "adapters/onnx/caveats.h"
#include "adapters/onnx/hidden_profile.h"
#include "adapters/onnx/runtime.h"

namespace weft::onnx {

/// The profile of a whole session: the program's own, or ours with a runtime before 1.25. It gives
/// up its events only when it ends, cannot start again, and may fail a run that it ends under. So
/// this knows which runs are under way, and ends ours while it is still small.
class SessionProfile {
 public:
  /// Without `hidden`, it is the program that switched it on. `operators` is per run, if known.
  SessionProfile(std::unique_ptr<SessionCalls> session, Caveats& caveats,
                 std::optional<HiddenProfile> hidden, std::optional<uint64_t> operators,
                 bool is_parallel);

  bool is_hidden() const { return hidden_.has_value(); }

  /// If the end is due, this gives the runs under way a moment to finish.
  void enter(Run& run);
  void leave(Run& run);
  /// RunAsync must not wait, since its caller may be the very thread that the other runs need. So
  /// if WEFT_ONNX_RUNS makes the end due, this keeps `submit` until then, and returns true.
  bool postpone(std::function<void()> submit);
  /// Whether that error is what a run gets if our profile ends as it begins an operator.
  bool has_caused(const char* error) const;

  /// Ends the profile and records its operators, unless a run takes too long to finish.
  void end();
  /// The same, but it costs nothing if no run of this process is in the profile.
  void end_at_exit();
  /// The program's SessionEndProfiling. Returns the name of its file, once.
  std::string end_for_program();

  /// In a forked child, whose parent's other threads are gone.
  void forget_parent();

 private:
  using Lock = std::unique_lock<std::mutex>;

  struct Activity {
    std::mutex mutex;
    std::condition_variable ended;
    uint64_t entered = 0;
    uint64_t under_way = 0;
    bool has_overlapped = false;
    bool end_is_due = false;
    bool has_waited_in_vain = false;
    /// The trace has been told that operators are kept back.
    bool is_deferring = false;
    std::deque<Run> runs;
    std::vector<std::function<void()>> postponed;
    const Activity* abandoned_before = nullptr;
  };

  /// Its holder may be ending the profile, and so may need the GIL.
  Lock lock_activity();
  bool is_bounded() const;
  uint64_t events_per_run() const;
  /// Ends it as soon as no run is under way; a bounded one soon in any case.
  void await_end(Lock& lock);
  /// Unlocks while it reads the profile.
  void end_now(Lock& lock);
  StdioFile write_profile();

  std::unique_ptr<SessionCalls> session_;
  Caveats& caveats_;
  std::optional<HiddenProfile> hidden_;
  std::optional<uint64_t> operators_;
  bool is_parallel_;
  /// The program's file is named relative to this.
  std::string first_folder_;
  uint64_t origin_ns_;
  /// About how many the runtime holds, with those that a forked child has inherited.
  uint64_t events_ = 0;
  OrtEnv* environment_ = nullptr;
  std::atomic<bool> has_ended_ = false;
  std::string program_file_;
  std::unique_ptr<Activity> activity_ = std::make_unique<Activity>();
};

}  // namespace weft::onnx
