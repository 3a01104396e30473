#pragma once

#include <chrono>
#include <map>
#include <string>

namespace what_if {

using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::duration<double, std::milli>;

/// A named piece of work. Its time varies from frame to frame, and is the same in every run.
struct Stage {
  const char* name;
  Milliseconds usual;
  double jitter;  ///< The most by which a time differs from the usual one, as a share of it.

  Milliseconds time_for(long frame) const;
};

/// The factors of the command line, which make the changed program.
class Changes {
 public:
  /// Takes NAME=FACTOR, and throws on anything else.
  void add(const std::string& change);

  /// Makes a stage, with its factor applied.
  Stage stage(const char* name, double usual_ms, double jitter = 0.15);

  /// Throws if a change named no stage.
  void check_all_applied() const;

 private:
  std::map<std::string, double> unapplied_;
};

/// Does arithmetic for this much CPU time, so it takes longer when the thread is preempted.
void use_cpu(Milliseconds time);

}  // namespace what_if
