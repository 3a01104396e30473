// The rows of the tables. docs/sql.md describes them for users; columns are only ever added.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <tuple>

#include "trace/table.h"

namespace weft {

using ProcessId = Id<struct Process>;
using ThreadId = Id<struct Thread>;
using TrackId = Id<struct Track>;
using SliceId = Id<struct Slice>;
using InstantId = Id<struct Instant>;
using FrameId = Id<struct Frame>;
using TaskId = Id<struct Task>;
/// The number of a CPU, where there may be none.
using CpuId = Id<struct CpuTag>;

enum class TrackKind : uint8_t { kThread, kEngine, kCounter, kAsync };
enum class LogLevel : uint8_t { kVerbose, kDebug, kInfo, kWarning, kError, kFatal };
enum class FrameStatus : uint8_t { kOk, kMissed, kDropped, kIncomplete };
enum class TaskKind : uint8_t { kUnknown, kCompute, kTransfer };
enum class StallKind : uint8_t { kUnknown, kMemory, kStream, kLock };
enum class LossReason : uint8_t {
  kUnknown,
  kBufferFull,
  kOverwritten,
  kSignalHandler,
  kTooDeep,
  kNoBuffer,
  kDamaged,
  kCut,
  kKernelOverrun,
  kNotReported
};

/// Whether all events of its interval are gone. The others take some from one that is otherwise
/// whole.
constexpr bool takes_a_stretch(LossReason reason) {
  return reason != LossReason::kSignalHandler && reason != LossReason::kTooDeep &&
         reason != LossReason::kNotReported;
}

// As SQL shows them: "buffer_full". Empty for kUnknown, which is NULL there.
std::string_view name_of(TrackKind kind);
std::string_view name_of(LogLevel level);
std::string_view name_of(FrameStatus status);
std::string_view name_of(TaskKind kind);
std::string_view name_of(StallKind kind);
std::string_view name_of(LossReason reason);

struct Process {
  MaybeInt pid;
  StringId name;
  StringId cmdline;
  ProcessId parent_upid;

  static constexpr auto fields() {
    return std::tuple{Field{"pid", &Process::pid}, Field{"name", &Process::name},
                      Field{"cmdline", &Process::cmdline},
                      Field{"parent_upid", &Process::parent_upid}};
  }
};

struct Thread {
  ProcessId upid;
  MaybeInt tid;
  StringId name;
  MaybeTime start_ts;
  MaybeTime end_ts;
  ThreadId parent_utid;
  bool kernel_only = false;  // it recorded nothing itself

  static constexpr auto fields() {
    return std::tuple{Field{"upid", &Thread::upid},
                      Field{"tid", &Thread::tid},
                      Field{"name", &Thread::name},
                      Field{"start_ts", &Thread::start_ts},
                      Field{"end_ts", &Thread::end_ts},
                      Field{"parent_utid", &Thread::parent_utid},
                      Field{"kernel_only", &Thread::kernel_only}};
  }
};

/// A row of the timeline: a thread, an engine of a device, one counter, or work that is on no
/// thread's stack. That last kind may belong to a thread, a process or nobody.
struct Track {
  StringId name;
  TrackKind kind{};
  ThreadId utid;
  ProcessId upid;
  StringId device;
  // Of a counter.
  StringId category;
  StringId unit;
  CpuId cpu;

  static constexpr auto fields() {
    return std::tuple{Field{"name", &Track::name},
                      Field{"kind", &Track::kind},
                      Field{"utid", &Track::utid},
                      Field{"upid", &Track::upid},
                      Field{"device", &Track::device, kDistinctNameColumn},
                      Field{"category", &Track::category},
                      Field{"unit", &Track::unit},
                      Field{"cpu", &Track::cpu, kCpuColumn}};
  }
};

/// A parent comes before its children. Slices on one track may overlap without nesting.
struct Slice {
  Timestamp ts;
  Duration dur = 0;
  StringId name;
  StringId category;
  TrackId track_id;
  uint16_t depth = 0;
  SliceId parent_id;
  FrameId frame_id;
  TaskId task_id;           // whose operator this is
  bool incomplete = false;  // the end is missing: `dur` is as far as the trace knows
  ArgSetId arg_set_id;

  static constexpr auto fields() {
    return std::tuple{Field{"ts", &Slice::ts, kBeginColumn},
                      Field{"dur", &Slice::dur, kLengthColumn},
                      Field{"name", &Slice::name},
                      Field{"category", &Slice::category},
                      Field{"track_id", &Slice::track_id},
                      Field{"depth", &Slice::depth, kDerivedColumn},
                      Field{"parent_id", &Slice::parent_id, kDerivedColumn},
                      Field{"frame_id", &Slice::frame_id},
                      Field{"task_id", &Slice::task_id},
                      Field{"incomplete", &Slice::incomplete},
                      Field{"arg_set_id", &Slice::arg_set_id}};
  }
};

struct Instant {
  Timestamp ts;
  StringId name;
  StringId category;
  TrackId track_id;
  ArgSetId arg_set_id;

  static constexpr auto fields() {
    return std::tuple{Field{"ts", &Instant::ts, kBeginColumn}, Field{"name", &Instant::name},
                      Field{"category", &Instant::category}, Field{"track_id", &Instant::track_id},
                      Field{"arg_set_id", &Instant::arg_set_id}};
  }
};

struct Arg {
  ArgSetId arg_set_id;
  StringId key;
  ArgValue value;

  static constexpr auto fields() {
    return std::tuple{Field{"arg_set_id", &Arg::arg_set_id, {.is_rising = true}},
                      Field{"key", &Arg::key}, Field{"value", &Arg::value}};
  }
};

/// An arrow. Each end is a slice or an instant.
struct Flow {
  SliceId slice_out;
  SliceId slice_in;
  InstantId instant_out;
  InstantId instant_in;
  MaybeInt trace_id;  // the flow's number in another tracer's file

  bool has_both_ends() const { return (slice_out || instant_out) && (slice_in || instant_in); }

  static constexpr auto fields() {
    return std::tuple{Field{"slice_out", &Flow::slice_out}, Field{"slice_in", &Flow::slice_in},
                      Field{"instant_out", &Flow::instant_out},
                      Field{"instant_in", &Flow::instant_in}, Field{"trace_id", &Flow::trace_id}};
  }
};

struct Counter {
  Timestamp ts;
  TrackId track_id;
  Number value;

  static constexpr auto fields() {
    return std::tuple{Field{"ts", &Counter::ts, kBeginColumn},
                      Field{"track_id", &Counter::track_id}, Field{"value", &Counter::value}};
  }
};

struct Log {
  Timestamp ts;
  TrackId track_id;
  StringId source;
  LogLevel level{};
  StringId message;

  static constexpr auto fields() {
    return std::tuple{Field{"ts", &Log::ts, kBeginColumn}, Field{"track_id", &Log::track_id},
                      Field{"source", &Log::source}, Field{"level", &Log::level},
                      Field{"message", &Log::message}};
  }
};

struct Frame {
  StringId stream;
  int64_t number = 0;
  Timestamp ts;
  MaybeInt dur;  // unknown while incomplete
  MaybeInt deadline_ns;
  FrameStatus status{};
  ThreadId begin_utid;
  ThreadId end_utid;

  static constexpr auto fields() {
    return std::tuple{Field{"stream", &Frame::stream, kDistinctNameColumn},
                      Field{"number", &Frame::number},
                      Field{"ts", &Frame::ts, kBeginColumn},
                      Field{"dur", &Frame::dur, kLengthColumn},
                      Field{"deadline_ns", &Frame::deadline_ns, kDurationColumn},
                      Field{"status", &Frame::status},
                      Field{"begin_utid", &Frame::begin_utid},
                      Field{"end_utid", &Frame::end_utid}};
  }
};

/// A thread worked for a frame.
struct FrameScope {
  Timestamp ts;
  Duration dur = 0;
  TrackId track_id;
  FrameId frame_id;

  static constexpr auto fields() {
    return std::tuple{
        Field{"ts", &FrameScope::ts, kBeginColumn}, Field{"dur", &FrameScope::dur, kLengthColumn},
        Field{"track_id", &FrameScope::track_id}, Field{"frame_id", &FrameScope::frame_id}};
  }
};

/// Any stage may be unknown.
struct Task {
  StringId name;
  TaskKind kind{};
  ProcessId upid;
  FrameId frame_id;
  StringId device;
  MaybeTime create_ts;
  MaybeTime submit_ts;
  MaybeTime start_ts;   // of the first run
  MaybeTime finish_ts;  // of the last run
  MaybeTime wait_ts;
  MaybeTime done_ts;
  MaybeTime release_ts;
  ThreadId create_utid;
  ThreadId submit_utid;
  ThreadId wait_utid;
  ThreadId done_utid;
  ThreadId release_utid;
  ArgSetId arg_set_id;

  static constexpr auto fields() {
    return std::tuple{Field{"name", &Task::name},
                      Field{"kind", &Task::kind},
                      Field{"upid", &Task::upid},
                      Field{"frame_id", &Task::frame_id},
                      Field{"device", &Task::device, kDistinctNameColumn},
                      Field{"create_ts", &Task::create_ts},
                      Field{"submit_ts", &Task::submit_ts},
                      Field{"start_ts", &Task::start_ts},
                      Field{"finish_ts", &Task::finish_ts},
                      Field{"wait_ts", &Task::wait_ts},
                      Field{"done_ts", &Task::done_ts},
                      Field{"release_ts", &Task::release_ts},
                      Field{"create_utid", &Task::create_utid},
                      Field{"submit_utid", &Task::submit_utid},
                      Field{"wait_utid", &Task::wait_utid},
                      Field{"done_utid", &Task::done_utid},
                      Field{"release_utid", &Task::release_utid},
                      Field{"arg_set_id", &Task::arg_set_id}};
  }
};

/// Runs on one engine may overlap.
struct TaskRun {
  TaskId task_id;
  StringId device;
  StringId engine;
  Timestamp ts;
  Duration dur = 0;
  TrackId track_id;
  bool incomplete = false;

  static constexpr auto fields() {
    return std::tuple{Field{"task_id", &TaskRun::task_id},
                      Field{"device", &TaskRun::device, kDistinctNameColumn},
                      Field{"engine", &TaskRun::engine},
                      Field{"ts", &TaskRun::ts, kBeginColumn},
                      Field{"dur", &TaskRun::dur, kLengthColumn},
                      Field{"track_id", &TaskRun::track_id},
                      Field{"incomplete", &TaskRun::incomplete}};
  }
};

/// `task_id` could not start until `after_task_id` had finished.
struct TaskDep {
  TaskId task_id;
  TaskId after_task_id;

  static constexpr auto fields() {
    return std::tuple{Field{"task_id", &TaskDep::task_id},
                      Field{"after_task_id", &TaskDep::after_task_id}};
  }
};

/// Every frame that a task works for, `Task::frame_id` too: several for a batch.
struct TaskFrame {
  TaskId task_id;
  FrameId frame_id;

  static constexpr auto fields() {
    return std::tuple{Field{"task_id", &TaskFrame::task_id},
                      Field{"frame_id", &TaskFrame::frame_id}};
  }
};

/// A thread worked for a task.
struct TaskScope {
  Timestamp ts;
  Duration dur = 0;
  TrackId track_id;
  TaskId task_id;

  static constexpr auto fields() {
    return std::tuple{
        Field{"ts", &TaskScope::ts, kBeginColumn}, Field{"dur", &TaskScope::dur, kLengthColumn},
        Field{"track_id", &TaskScope::track_id}, Field{"task_id", &TaskScope::task_id}};
  }
};

struct Stall {
  Timestamp ts;
  Duration dur = 0;
  TrackId track_id;
  TaskId task_id;
  StallKind kind{};

  static constexpr auto fields() {
    return std::tuple{Field{"ts", &Stall::ts, kBeginColumn},
                      Field{"dur", &Stall::dur, kLengthColumn}, Field{"track_id", &Stall::track_id},
                      Field{"task_id", &Stall::task_id}, Field{"kind", &Stall::kind}};
  }
};

/// Events are missing in this interval.
struct Loss {
  StringId source;  // "thread infer", "process app", "kernel cpu 1" or "file"
  Timestamp ts;
  Duration dur = 0;
  MaybeInt events;
  LossReason reason{};
  ThreadId utid;
  ProcessId upid;
  bool kernel_only = false;  // the programs lost nothing by it

  static constexpr auto fields() {
    return std::tuple{Field{"source", &Loss::source},
                      Field{"ts", &Loss::ts, kBeginColumn},
                      Field{"dur", &Loss::dur, kLengthColumn},
                      Field{"events", &Loss::events},
                      Field{"reason", &Loss::reason},
                      Field{"utid", &Loss::utid},
                      Field{"upid", &Loss::upid},
                      Field{"kernel_only", &Loss::kernel_only}};
  }
};

/// How often a reader repaired or guessed something. Counts of zero have no row.
struct Stat {
  StringId name;
  int64_t value = 0;

  static constexpr auto fields() {
    return std::tuple{Field{"name", &Stat::name}, Field{"value", &Stat::value}};
  }
};

struct Clock {
  StringId name;
  std::optional<double> drift_ppm;
  MaybeInt error_ns;

  static constexpr auto fields() {
    return std::tuple{Field{"name", &Clock::name},
                      Field{"drift_ppm", &Clock::drift_ppm, {.unit = Unit::kPartsPerMillion}},
                      Field{"error_ns", &Clock::error_ns, kDurationColumn}};
  }
};

struct Metadata {
  StringId name;
  StringId value;
  ProcessId upid;

  static constexpr auto fields() {
    return std::tuple{Field{"name", &Metadata::name}, Field{"value", &Metadata::value},
                      Field{"upid", &Metadata::upid}};
  }
};

}  // namespace weft
