// What limits the rate of frames, whether or not any is late.
#pragma once

#include <string>
#include <vector>

#include "analysis/explain/index.h"

namespace weft::explain {

/// Something that frames take turns at.
struct Resource {
  /// Threads are a stage if one slice fills their turns, and have its name.
  enum class Type : uint8_t { kStage, kThreads, kEngine, kCpus, kBuffers, kQuota, kRank };

  Type type{};
  std::string name;
  std::string_view host;  // the name that its threads share, or its device
  size_t members = 0;
  /// The share of its members' time in which they were taken, from 0 to 1. Of buffers, a quota or a
  /// rank, that in which they held the stream back.
  double used = 0;
  /// Of an engine: the part of `used` that went to work for none of the stream's frames.
  double used_by_others = 0;
  /// Of an engine: the share, not in `used`, in which its collectives waited for other ranks, and
  /// their device if there is just one.
  double awaiting_ranks = 0;
  std::string_view awaited_rank;
  /// Of an engine: the part of `used` in collectives that may have been waiting as well.
  double maybe_awaiting = 0;
  /// Of a quota: only the scheduler's behaviour shows it.
  bool is_inferred = false;
  /// Of threads: the shares of the time in which they ran, had no CPU, and slept for no task.
  double running = 0;
  double runnable = 0;
  double asleep = 0;
  /// Of threads: the share, not in `used`, in which they had a frame and waited for another stage.
  double held = 0;
  /// How long after a frame's begin it gets the frame, on average.
  double position = 0;
  /// The first of its threads, and what tells it from a namesake: "worker" or "tid 871".
  ThreadId thread;
  std::string distinction;
  /// Of threads: the stages that take most of their time, the longest first.
  std::vector<Resource> parts;
};

enum class Limit : uint8_t {
  kResource,
  kBuffers,     // a task waits for a later stage to finish an earlier frame
  kQuota,       // a limit on CPU time stops the threads
  kRank,        // collectives wait for a slower rank
  kOneAtATime,  // each frame begins as the last one ends
  kInFlight,    // likewise, with several frames at a time
  kSource,      // frames do not come any faster
  kClock,       // they are early, and wait for the clock
  kUnknown      // they come faster than they end, and nothing that was recorded is full
};

struct Throughput {
  StringId stream;
  /// Where a long spell of backlog begins, if the figures are of that alone.
  MaybeInt since_frame;
  double rate_hz = 0;
  double frames_in_flight = 0;
  Limit limit{};
  /// With kInFlight, how many frames are let in at a time.
  size_t most_in_flight = 0;
  /// Whatever is the limit first, and then the busiest.
  std::vector<Resource> resources;
};

/// Each resource, followed by its parts.
std::vector<Resource> with_parts(std::span<const Resource> resources);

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
  /// Whether the culprit is a thread that was in no slice.
  bool is_thread = false;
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
