// What Weft adds to the Perfetto traces that it writes, so that it can read them back as they were.
// The writer and the reader share only these and drawn_rows.h. Perfetto skips fields that it does
// not know.
#pragma once

#include <cstdint>

namespace weft::perfetto_marks {

// In a TrackDescriptor.
/// The uuid of the track whose overlapping events this one holds.
constexpr uint32_t kLaneOfField = 9901;
/// The device that it belongs to.
constexpr uint32_t kDeviceField = 9902;
/// The thread's number, by which arguments refer to it.
constexpr uint32_t kUtidField = 9903;
constexpr uint32_t kIsEngineField = 9904;
/// Likewise, the process's number.
constexpr uint32_t kUpidField = 9905;
/// The thread recorded nothing itself, whatever is drawn under it.
constexpr uint32_t kKernelOnlyField = 9906;

/// In a TracePacket: a PerfSample of a blocked thread, which Perfetto must not count as CPU time.
constexpr uint32_t kBlockedSampleField = 9901;
// In a PerfSample.
constexpr uint32_t kPeriodField = 9901;
constexpr uint32_t kDurationField = 9902;
/// In each Mapping that stands for a binary, whose path is then as Weft had it.
constexpr uint32_t kIsKernelField = 9901;
// In a Frame.
constexpr uint32_t kInlinedField = 9901;
/// Its function is unknown, and its name only says which binary it is in.
constexpr uint32_t kNamelessField = 9902;
/// It has no address, and its line stands in for one.
constexpr uint32_t kAddressIsLineField = 9903;

/// In one ClockSnapshot of every export: whether the times are not really of CLOCK_BOOTTIME.
constexpr uint32_t kOtherClockField = 9901;
/// Beside it: the true time of the file's 0, where that is negative, as Perfetto has no such times.
constexpr uint32_t kZeroField = 9902;

enum class FlowKind : uint8_t {
  kProgram = 1,
  /// Perfetto points each arrow from the event that starts first; this one goes the other way.
  kProgramBackward,
  kTaskLife,
  kDependency
};

/// The upper half of a flow's id, which starts with "Wef".
constexpr uint64_t flow_prefix(FlowKind kind) { return 0x57656600 | static_cast<uint64_t>(kind); }

}  // namespace weft::perfetto_marks
