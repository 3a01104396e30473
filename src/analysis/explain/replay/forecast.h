// What the streams would be like after a change.
#pragma once

#include <optional>

#include "analysis/explain/replay/replay.h"

namespace weft::explain::replay {

double real(auto number) { return static_cast<double>(number); }

/// Of a stream's complete frames.
struct Figures {
  Duration typical = 0;  // the median of all
  Duration p99 = 0;
  size_t missed = 0;
  /// 0 if there are too few frames to tell.
  double rate_hz = 0;

  bool operator==(const Figures&) const = default;
};

/// What limits the rate.
struct NextLimit {
  enum class Kind : uint8_t {
    kServer,
    kSource,
    kInFlight  // nothing is full, but frames wait for earlier ones to end
  };

  Kind kind{};
  /// The busiest, and the share of its time in which it is in use.
  std::optional<Server> server;
  double used = 0;
};

struct Prediction {
  StringId stream;
  size_t frames = 0;
  bool has_deadline = false;
  bool is_paced = false;
  Figures before;
  Figures after;
  NextLimit limit;
  /// Frames come faster than they are done, and nothing that the trace shows holds them back.
  bool has_growing_queue = false;
  std::set<Guess> guesses;
};

/// Each frame's time from when it was due to its end, in the order of `script.frames`.
std::vector<Duration> frame_times(const Script& script, const Replay& replay);

class Forecaster {
 public:
  Forecaster(const Index& index, const Graph& graph, const Window& window);

  const Script& script() const { return script_; }
  /// For each stream with a complete frame in the window.
  std::vector<Prediction> predict(std::span<const Target> targets) const;

 private:
  Script script_;
  Replay recorded_;
  /// With no change, on simulated CPUs. How far that is off tells the error of the model.
  std::optional<Replay> simulated_;
  /// Positions in the script's frames.
  std::map<StringId, std::vector<size_t>> streams_;
};

}  // namespace weft::explain::replay
