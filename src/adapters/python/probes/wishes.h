// The names that the user gave, and what all the recorded interpreters agree that they mean.
#pragma once

#include <weft/weft.h>

#include <atomic>
#include <string>
#include <vector>

#include "adapters/python/probes/names.h"

namespace weft::python::probes {

/// False if the recorder looks for no Python function. Only wants_frames may be called then.
bool read_wishes();
bool wants_frames();

/// A function fits a name.
struct Fit {
  uint16_t wish = 0;
  uint16_t rank = 0;
  /// Zeroed unless the name is for frames.
  weft_stream stream{};
};

/// A function that fits some names.
struct Candidate {
  std::string name;
  std::string file;
  /// The same in all processes.
  uint64_t hash = 0;
  std::vector<Fit> fits;
};

/// For a function that has been loaded. It has no fits if no name means it.
Candidate consider(const SourceFile& file, const std::string& qualified_name);

struct Verdict {
  bool is_slice = false;
  /// Null unless the call is one of a name for frames.
  const Fit* for_frames = nullptr;
};

/// For each call. Of the functions that fit a name best, the first to be called gets its frames.
Verdict judge_call(const Candidate& function, std::atomic<bool>& was_passed_over);

/// One call of a function that --per names. It has a number that no other process gives out.
class Frame {
 public:
  explicit Frame(const Fit& fit);

  weft_frame handle() const { return handle_; }
  bool is_open() const { return is_open_.load(std::memory_order_relaxed); }
  void end();

 private:
  const Fit& fit_;
  weft_frame handle_{};
  format::OpenPythonFrame* place_ = nullptr;
  std::atomic<bool> is_open_ = true;
};

void report_switch_off(const Candidate& function);
/// No calls are seen between these two.
void report_pause();
void report_end_of_pause();

}  // namespace weft::python::probes
