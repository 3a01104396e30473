// The payloads of the records in which the recorder tells of calls to probed functions. The head's
// id is that of a kEventName note, with the function's name and, for --per, one key: "s" and the
// name of the stream.
#pragma once

#include "format/record.h"

namespace weft::format {

constexpr const char* kCallCategory = "probe";

/// The instant, in that category, with which a program says that an exception is ending the call.
constexpr const char* kThrewInstant = "threw";

// A name may turn out to mean a Python function only after another function's calls have been
// recorded for it. The recorder then takes those back, with metadata of these keys.
/// The value is the id of a native function.
constexpr const char* kWithdrawnNativeKey = "probe.withdrawn.native";
/// The value has three lines: until which trace time, the function, and the stream.
constexpr const char* kWithdrawnPythonKey = "probe.withdrawn.python";

/// The head's id of a kThreadInfo note that is for the calls after it.
constexpr uint16_t kOfCaller = 1;

constexpr int64_t kNoFrame = -1;

enum class CallEnd : uint16_t {
  kReturned = 0,
  kThrew = 1,
  kUnseen = 2,  // it lasted at least this long
};

/// Of kCall, which is repeated while the call lasts, and of kReturn. Either tells all that is
/// known, so a file that holds only a part of the call still has its begin.
struct Call {
  uint32_t tid;
  uint16_t depth;  // among the thread's probed calls
  CallEnd end;
  int64_t age_ns;  // from its begin to the time of this record
  int64_t lag_ns;  // from its end to the time of this record
  int64_t frame;
  int64_t deadline_ns;  // or 0
};

enum class ProbeGap : uint32_t {
  kSwitchedOff = 0,  // repeated until the recording ends
  kPlacedLate = 1,
  kOverrun = 2,  // of all functions
};

/// Of kProbeOff: calls between these trace times are missing.
struct MissingCalls {
  ProbeGap gap;
  uint32_t unused;
  int64_t begin_ns;
  int64_t end_ns;
};

static_assert(sizeof(Call) == 5 * sizeof(Word) && sizeof(MissingCalls) == 3 * sizeof(Word));

}  // namespace weft::format
