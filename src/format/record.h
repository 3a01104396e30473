// Records: what every source writes, from the hot path to the disk. docs/format.md specifies them.
//
// A record is a head word and then as many payload words as the head says, so a reader can skip a
// type that it does not know. Types keep their numbers, and payloads only grow at their end.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace weft::format {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the format is little-endian");

using Word = uint64_t;

/// In the comments: the head's `id` in brackets, then the payload. Text is NUL-terminated and
/// padded to whole words. "args" are one word or text for each key of the event's name.
enum class RecordType : uint8_t {
  // Context. The head's `ticks` is no time here.
  kEpoch = 1,      // `ticks` is the high half of the times that follow
  kStillOpen = 2,  // [name] begin ticks, frame or task; `ticks` is the type that began it
  kForked =
      3,  // a ForkedProcess; first in each chunk of a process that was forked from the source's

  // What a thread does.
  kBegin = 16,          // [name] args
  kFrameScope = 17,     // frame
  kTaskScope = 18,      // task
  kEnd = 19,            // of the innermost of those three
  kAbandon = 20,        // the same, because a scope around it ended
  kInstant = 21,        // [name] args
  kCounter = 22,        // [name] int64
  kCounterDouble = 23,  // [name] double
  kLog = 24,            // [name] level, then a word or text for each value of the format
  kFlowBegin = 25,      // flow
  kFlowStep = 26,       // flow
  kFlowEnd = 27,        // flow
  kSpanBegin = 28,      // [name] span, args
  kSpanEnd = 29,        // [name, or 0 if not known] span, the trace time of its begin

  kFrameBegin = 32,    // frame, stream, number, deadline ns
  kFrameBeginAt = 33,  // the same, and trace time
  kFrameEnd = 34,      // frame
  kFrameDrop = 35,     // frame

  kTaskCreate = 48,   // [kind] task, name text
  kTaskFrame = 49,    // task, frame
  kTaskDepend = 50,   // task, the task that it comes after
  kTaskArgs = 51,     // [name] task, args
  kTaskSubmit = 52,   // task, device
  kTaskStart = 53,    // task, engine
  kTaskFinish = 54,   // task, engine
  kTaskWait = 55,     // task
  kTaskDone = 56,     // task
  kTaskRelease = 57,  // task
  kStallBegin = 58,   // [kind] task, engine
  kStallEnd = 59,     // [kind] task, engine
  kRunAt = 60,        // task, engine, clock, begin ticks, end ticks
  kStallAt = 61,      // [kind] the same
  kSliceAt = 62,      // [name] the same, and args

  kThreadSliceAt = 63,  // [name] tid, frame, clock, begin ticks, end ticks, args

  // What the machine does, in a source with a kSystem note. format/system.h has the payloads.
  kRunning = 64,         // [cpu] a Switch, less its state: this thread was found on the CPU
  kSwitch = 65,          // [cpu] a Switch; then, if known, the ns charged to the thread that leaves
  kWake = 66,            // [cpu] a ThreadPair: the thread, and its waker
  kFork = 67,            // [cpu] a ThreadPair: the thread, and its parent; kThreadInfo comes next
  kExit = 68,            // [cpu] thread
  kInterruptEnd = 69,    // [cpu] an InterruptEnd
  kTracepoint = 70,      // [cpu] a TracepointHit, args
  kOverrun = 71,         // [cpu] begin and end trace times, events; a repeat may add the count
  kProcessCounter = 72,  // [name] int64, pid, the trace time at which it started, its name text
  kMean = 73,            // [name] double, the trace time since which it has been measured

  // Of a core. Its starts, finishes and stalls have the engine 0, which is the core.
  kTaskName = 74,  // task, text; unless a kTaskCreate names it

  // Several of the task records above in one, for queues of many short commands.
  kTaskEnqueue = 75,  // [an EnqueueId] task, device, the task that it comes after or 0, bytes or 0,
                      // a global and a local size for each dimension, name text
  kTaskStages = 76,   // [StageBits] tasks
  kRunsAt = 77,       // engine, clock; then for each run: task, begin ticks, end ticks

  // Of programs that were not built for Weft, in a source with a kSystem note.
  kSample = 78,    // [cpu] a call stack on a CPU; format/stacks.h has the payloads
  kBlocked = 79,   // a call stack of a thread that waits
  kCall = 80,      // [name] a probed function was entered; format/calls.h has the payloads
  kReturn = 81,    // [name] it was left
  kProbeOff = 82,  // [name] it is probed no longer

  // Notes: facts without a time of their own. Repeating one changes nothing, except for kLoss.
  kEventName = 128,   // [name] category text, name text, then a text for each key
  kCategory = 129,    // text
  kStreamName = 130,  // stream, text
  kDeviceName = 131,  // device, text
  kEngineName = 132,  // engine, device, text
  kClockName = 133,   // clock, ticks per second, bits, text
  kMetadata = 134,    // key text, value text
  kSync = 135,        // a Sync
  kCapture = 136,     // trace time of the start, boot id text
  kCaptureEnd = 137,  // trace time
  kProcess = 138,     // pid, a number that differs when the pid is reused, name text, command text
  kThreadName = 139,  // writer, text
  kLoss = 140,        // [LossKind] events, clock, begin ticks, end ticks
  kComplete = 141,    // trace time: every event before it is in earlier blocks
  kPart = 142,        // none: an earlier file holds the capture's blocks before this one
  kKept = 143,        // trace times from and to: what lies outside is left out when read
  kCore = 144,        // device text, core text; a source's first note: its writer is that core
  kLastSeen =
      145,  // [0 it fell silent, 1 it was dumped] clock, ticks of that core's last heartbeat

  kSystem = 160,  // [SystemScope] pid namespace, kernel release text, recorder's pid; comes first
  kCounterName = 161,    // [name] cpu or kNoCpu, category text, name text, unit text
  kInterruptName = 162,  // [name] InterruptKind, number, text
  kThreadInfo = 163,     // in a chunk: tid, pid or 0, its start or 0, name text, process name text
  kBinary = 164,         // format/stacks.h has the payloads of these four
  kCodeName = 165,
  kCodePlace = 166,
  kSamplesLost = 167,
};

constexpr bool is_note(RecordType type) { return static_cast<uint8_t>(type) >= 128; }
constexpr bool has_time(RecordType type) {
  return static_cast<uint8_t>(type) >= 16 && !is_note(type);
}

struct Head {
  RecordType type;
  uint8_t words;  // of payload
  uint16_t id;
  uint32_t ticks;  // the low half

  [[gnu::always_inline]] constexpr Word pack() const {
    return Word{static_cast<uint8_t>(type)} | Word{words} << 8 | Word{id} << 16 | Word{ticks} << 32;
  }
  static constexpr Head unpack(Word word) {
    return {static_cast<RecordType>(word), static_cast<uint8_t>(word >> 8),
            static_cast<uint16_t>(word >> 16), static_cast<uint32_t>(word >> 32)};
  }
};

/// Writers stop here, which lets the largest event fit in a chunk beside the deepest context.
constexpr size_t kMaxPayloadWords = 240;
constexpr size_t kMaxRecordWords = 1 + kMaxPayloadWords;

/// An event with this name id is named by the kEventName record just before it.
constexpr uint16_t kInlineName = 0;

/// The head's id of a kTaskEnqueue.
struct EnqueueId {
  static constexpr uint8_t kMostDimensions = 3;

  uint8_t kind;
  uint8_t dimensions;

  constexpr uint16_t pack() const { return static_cast<uint16_t>(kind | dimensions << 8); }
  static constexpr EnqueueId unpack(uint16_t id) {
    return {static_cast<uint8_t>(id), static_cast<uint8_t>(id >> 8)};
  }
};

enum StageBits : uint16_t { kWaitBit = 1, kDoneBit = 2, kReleaseBit = 4 };

/// Of a task's id. Those that programs make never are.
constexpr bool is_made_on_core(uint64_t task) { return task >> 48 == 0xffff; }

/// Clock ids other than these are hashes of names.
constexpr uint64_t kTraceClock = 1;    // nanoseconds of CLOCK_BOOTTIME
constexpr uint64_t kCounterClock = 2;  // the host's cycle counter

/// `clock` showed `ticks` at some moment between two trace times.
struct Sync {
  uint64_t clock;
  uint64_t ticks;
  uint64_t before_ns;
  uint64_t after_ns;
};

/// A process that goes on in the buffer of the one that forked it.
struct ForkedProcess {
  uint64_t pid;
  uint64_t forked_ns;
};

enum class LossKind : uint16_t {
  kBufferFull = 0,
  kOverwritten = 1,  // the number of events is unknown
  kSignalHandler = 2,
  kTooDeep = 3,
  kNoBuffer = 4,  // likewise
  kKernelOverrun = 5,
  kRecorderKilled = 6,  // events that it had not written yet; their number is unknown
  kDeviceWiped = 7,     // by a reset, before they were read; likewise
  kNotReported = 8,     // by a library that had them; likewise
};

constexpr size_t kLossKinds = 9;

constexpr bool counts_events(LossKind kind) {
  return kind != LossKind::kOverwritten && kind != LossKind::kNoBuffer &&
         kind != LossKind::kNotReported;
}

/// FNV-1a. It makes the ids of streams, devices, engines and clocks, which every process and
/// firmware must agree on.
constexpr uint64_t name_id(const char* name, uint64_t parent = 0) {
  uint64_t hash = 0xcbf29ce484222325 ^ parent;
  for (; *name != '\0'; ++name) hash = (hash ^ static_cast<unsigned char>(*name)) * 0x100000001b3;
  return hash | uint64_t{1} << 63;
}

}  // namespace weft::format
