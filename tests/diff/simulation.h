// Seeded runs of a program on a machine whose speed wanders.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analysis/diff/diff.h"
#include "trace/builder.h"

namespace weft::test {

constexpr Duration us = kMicrosecond;

struct Operator {
  std::string name;
  double microseconds = 0;
  double sensitivity = 1;  // to the machine's speed; 0 for one that spins for a set time
};

enum class Place { kThread, kTaskOperators, kKernels };

struct Simulation {
  std::vector<Operator> operators = {{"conv", 900}, {"pool", 400}, {"dense", 300}, {"relu", 60}};
  Place place = Place::kThread;
  int frames = 300;
  bool marks_frames = true;
  bool has_frame_scopes = true;
  uint32_t seed = 1;
  double slowness = 1;  // of the machine, for the whole run
  double wander = 0.03;
  double jitter = 0.005;
  Duration gap = 60;  // between events
  Duration deadline = 10 * kMillisecond;
  /// If not 0, a slice "idle" lasts until the next frame is due.
  Duration period = 0;
  /// What the thread waits at the end of a frame, in no slice but the stage.
  std::function<Duration(int frame)> wait = [](int) { return 0; };
  /// The thread's state meanwhile. Empty for a trace without scheduler events.
  std::string wait_state;
  std::function<void(TraceBuilder&)> amend = [](TraceBuilder&) {};

  Trace run() const;
};

/// With a limit of 5%. The second run gets a seed of its own.
diff::Diff gate(const Simulation& before, Simulation after);

/// Throws if there is none.
const diff::Comparison& find(const diff::Diff& diff, diff::Measure measure, std::string_view name);

}  // namespace weft::test
