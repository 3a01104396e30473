#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "adapters/onnx/hidden_profile.h"
#include "adapters/onnx/run.h"
#include "adapters/onnx/runtime.h"

namespace weft::onnx {

/// For how many runs of a session we keep the profiler on: WEFT_ONNX_RUNS.
uint64_t run_limit();

/// The runtime's profiler of one session. It gives up its events only when it ends, cannot start
/// again, and may fail a run that it ends under. So this knows which runs are under way.
class Profiler {
 public:
  /// Without `hidden`, it is the program that switched the profiler on.
  Profiler(OrtSession* session, std::string model, std::optional<HiddenProfile> hidden);

  bool is_hidden() const { return hidden_.has_value(); }

  /// If the end is due, a run that `may_wait` lets those under way finish first.
  void enter(bool may_wait);
  void leave(const Run& run);

  /// Ends the profile and records its operators, unless a run takes too long to finish.
  void end();
  /// The same, but it costs nothing if no run of this process is in the profile.
  void end_at_exit();
  /// The program's SessionEndProfiling. Returns the name of its file, once.
  std::string end_for_program();

  /// In a forked child, whose parent's other threads are gone.
  void forget_parent();

 private:
  struct Activity {
    std::mutex mutex;
    std::condition_variable ended;
    uint64_t entered = 0;
    uint64_t under_way = 0;
    bool end_is_due = false;
    bool has_waited_in_vain = false;
    std::vector<Run> runs;
    const Activity* abandoned_before = nullptr;
  };

  void await_end(std::unique_lock<std::mutex>& lock);
  void end_locked();
  StdioFile write_profile();

  OrtSession* session_;
  std::string model_;
  std::optional<HiddenProfile> hidden_;
  /// The program's file is named relative to this.
  std::string first_folder_;
  uint64_t origin_ns_ = 0;
  OrtEnv* environment_ = nullptr;
  bool has_ended_ = false;
  std::string program_file_;
  std::unique_ptr<Activity> activity_ = std::make_unique<Activity>();
};

}  // namespace weft::onnx
