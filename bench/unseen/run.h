// One run of a pipeline: its frames, and what is planted in which of them.
#pragma once

#include <weft/weft.h>

#include <span>
#include <string_view>
#include <vector>

#include "clocks.h"

namespace unseen {

class Hog;
class Run;

/// What can be planted, in the words that explain should use for it.
struct Cause {
  std::string_view kind;
  std::string_view culprit;
  /// The step in which it happens, unless that is the culprit.
  std::string_view step = culprit;
};

/// The step of a hog that holds the CPU when a paced source is due.
constexpr std::string_view kAtTick = "tick";

struct Pipeline {
  /// Also the name of its first stream, whose frames get the plants.
  const char* name;
  void (*run)(Run&);
  /// For one that runs freely, about the time from one frame to the next.
  Ns period;
  /// A typical frame on a quiet machine, by which plants are sized.
  Ns latency;
  std::vector<Cause> causes;
  const char* second_stream = nullptr;
};

struct Plant {
  const Cause* cause;
  int frame;
  Ns size;
  Ns began;  // 0 until then
};

/// A frame on its way through a pipeline.
struct Item {
  int number = 0;
  int stream = 0;
  weft_frame frame = {};
  weft_flow flow = {};
  Moment began;
};

struct Outcome {
  int stream, number;
  Ns ended;  // 0 if it was dropped
  Moment latency;
};

class Run {
 public:
  Run(const Pipeline& pipeline, int plant_count, unsigned seed);

  /// The hog that plants of the kind `preempted` start.
  void use(const Hog& hog) { hog_ = &hog; }

  int frames() const { return frames_; }
  Ns tick(int number) const { return first_tick_ + number * pipeline_.period; }

  /// Begins a frame of a source that runs freely.
  Item begin_now(int number);

  /// What a paced source tells Weft about the start of a frame: nothing, or the sensor's time.
  enum Stamp { kUnstamped, kStamped };
  /// Waits until a frame is due, and begins it. Either way, its true latency counts from then.
  Item begin_when_due(int number, Stamp stamp, int stream = 0);

  void end(const Item& item);

  /// A slice that computes for about `usual`, with whatever is planted there.
  void step(const char* name, Ns usual, const Item& item);

  /// Starts the plant of that step and frame, for the caller to carry out. Gives its size, or 0.
  Ns planted(std::string_view step, const Item& item);

  /// Within 8% of `usual`, and the same for the same seed.
  Ns varied(Ns usual, const Item& item) const;

  const Pipeline& pipeline() const { return pipeline_; }
  std::span<const Plant> plants() const { return plants_; }
  std::span<const Outcome> outcomes() const { return outcomes_; }

 private:
  Plant* start_plant(std::string_view step, const Item& item);

  const Pipeline& pipeline_;
  unsigned seed_;
  int frames_;
  Ns first_tick_;
  std::vector<weft_stream> streams_;
  std::span<Plant> plants_;
  std::span<Outcome> outcomes_;
  const Hog* hog_ = nullptr;
};

}  // namespace unseen
