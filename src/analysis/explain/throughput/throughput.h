// What limits the rate of frames, whether or not any is late.
#pragma once

#include <string>
#include <vector>

#include "analysis/explain/index.h"

namespace weft::explain {

/// Something that frames take turns at.
struct Resource {
  enum class Type : uint8_t { kStage, kEngine, kCpus };

  Type type{};
  std::string name;
  std::string_view host;  // the role of a stage's threads, or an engine's device
  size_t members = 0;
  /// The share of its members' time in which they were taken, from 0 to 1.
  double used = 0;
  /// Of a stage: the shares of that time in which its threads ran, and slept for no task.
  double running = 0;
  double asleep = 0;
  /// How long after a frame's begin it gets the frame, on average.
  double position = 0;
  /// Of a stage: its threads spend most of their time in others.
  bool is_minor = false;
};

enum class Limit : uint8_t {
  kResource,
  kOneAtATime,  // each frame begins as the last one ends
  kSource       // frames do not come any faster
};

struct Throughput {
  StringId stream;
  /// Where a long spell of backlog begins, if the figures are of that alone.
  MaybeInt since_frame;
  double rate_hz = 0;
  double frames_in_flight = 0;
  Limit limit{};
  /// The bottleneck first, and then the busiest.
  std::vector<Resource> resources;
};

std::string_view name_of(Resource::Type type);
std::string_view name_of(Limit limit);

constexpr size_t kMostStreams = 16;

/// For the longest streams with a few complete frames, in order of `stream`.
std::vector<Throughput> find_throughput(const Index& index);

enum class IdleReason : uint8_t { kUnknown, kNoFrame, kNoTask, kHost, kDependency, kDispatch };

std::string_view name_of(IdleReason reason);

struct IdleTime {
  IdleReason reason{};
  /// The slice or thread of the host, or the task of a dependency.
  StringId culprit;
  Duration dur = 0;
};

struct EngineTime {
  TrackId engine;
  Duration busy = 0;
  /// Without the time in which events were lost.
  Duration idle = 0;
  /// The longest first. They sum to `idle`.
  std::vector<IdleTime> reasons;
};

/// For each engine with runs, over the whole trace.
std::vector<EngineTime> find_idle_reasons(const Index& index);

}  // namespace weft::explain
