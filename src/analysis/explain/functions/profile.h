// How the time of a piece of a path divides among functions, as far as samples tell.
#pragma once

#include <span>
#include <vector>

#include "analysis/explain/activity.h"
#include "analysis/explain/index.h"
#include "base/hash_map.h"

namespace weft::explain {

/// A stack that was seen on a path, and the time for which it stands.
struct Sighting {
  /// The position of the piece's entry in the path.
  uint32_t entry = 0;
  CallsiteId stack;
  Duration dur = 0;
  bool is_whole = true;
  /// It is of the Python code that waited for the step. See python/callers.h.
  bool is_of_caller = false;
  /// It is of a like wait beside this one. See twin_waits.h.
  bool is_of_twin = false;
};

/// The thread whose stacks say what took an activity's time, if any can.
ThreadId sampled_thread_of(const Activity& activity);
/// Whether those are the stacks at which it blocked, each of which is exact.
inline bool is_blocked(Kind kind) { return kind == Kind::kSleep || kind == Kind::kIo; }

/// The step is on the path of `unit`.
void add_sightings(const Index& index, UnitId unit, const Step& step, uint32_t entry,
                   std::vector<Sighting>& into);

/// The kind of cause that a stack shows, in place of its piece's. Otherwise it is unknown.
Kind kind_shown_by(const Stacks& stacks, CallsiteId stack);

struct SampledTime {
  Duration dur = 0;
  uint32_t samples = 0;
};

/// The time in each function, with all that it calls.
class Profile {
 public:
  void add(const Stacks& stacks, const Sighting& sighting);

  /// Of the stacks that show that kind. For no function, it is the time of them all.
  SampledTime of(Kind shown, FunctionId function = {}) const {
    const auto found = counts_.find(key_of(shown, function));
    return found == counts_.end() ? SampledTime() : found->second.time;
  }
  /// How many stacks of any kind have the function.
  uint32_t count(FunctionId function) const;
  uint32_t samples() const { return samples_; }

 private:
  struct Count {
    SampledTime time;
    /// A function that calls itself counts once for each sample.
    uint32_t last_sample;
  };

  static uint64_t key_of(Kind shown, FunctionId function) {
    return uint64_t{static_cast<uint8_t>(shown)} << 32 | static_cast<uint32_t>(function.index());
  }

  HashMap<uint64_t, Count> counts_;
  uint32_t samples_ = 0;
};

/// In how many stacks of a stream's frames each function is, whichever their pieces.
class UsualCalls {
 public:
  void learn(const Stacks& stacks, const Sighting& sighting, bool is_typical);

  bool is_absent(FunctionId function) const {
    return typical_.samples() >= kSamplesOfAbsence && typical_.count(function) == 0;
  }
  /// Of the whole stacks of typical frames, and of slow ones. A function is in more than its caller
  /// only if others call it too.
  std::pair<uint32_t, uint32_t> count(FunctionId function) const {
    return {whole_typical_.count(function), whole_slow_.count(function)};
  }

 private:
  Profile typical_;
  Profile whole_typical_;
  Profile whole_slow_;
};

}  // namespace weft::explain
