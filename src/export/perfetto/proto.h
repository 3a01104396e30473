// The field numbers that we write, from protos/perfetto/trace/ in Perfetto's repository.
#pragma once

#include <algorithm>
#include <cstring>
#include <protozero/basic_pbf_builder.hpp>
#include <protozero/buffer_tmpl.hpp>
#include <string_view>

#include "export/bytes.h"
#include "trace/perfetto_marks.h"

/// Lets protozero write into `Bytes`.
template <>
struct protozero::buffer_customization<weft::Bytes> {
  using Bytes = weft::Bytes;

  static size_t size(const Bytes* bytes) { return bytes->size(); }
  static char* at_pos(Bytes* bytes, size_t position) { return bytes->data() + position; }
  static void push_back(Bytes* bytes, char byte) { bytes->push_back(byte); }
  static void append(Bytes* bytes, const char* data, size_t count) {
    bytes->add(std::string_view(data, count));
  }
  static void append_zeros(Bytes* bytes, size_t count) {
    std::memset(bytes->extend(count), 0, count);
  }
  static void resize(Bytes* bytes, size_t size) { bytes->end_at(bytes->data() + size); }
  static void reserve_additional(Bytes* /*bytes*/, size_t /*count*/) {}
  static void erase_range(Bytes* bytes, size_t from, size_t to) {
    char* const data = bytes->data();
    bytes->end_at(std::copy(data + to, data + bytes->size(), data + from));
  }
};

/// protozero's own would ask for room for each byte.
template <>
inline void protozero::add_varint_to_buffer(weft::Bytes* buffer, uint64_t value) {
  char* const first = buffer->extend(max_varint_length);
  buffer->end_at(first + add_varint_to_buffer(first, value));
}

namespace weft::perfetto::proto {

template <typename Fields>
using Message = protozero::basic_pbf_builder<Bytes, Fields>;
using Tag = protozero::pbf_tag_type;

template <typename Field>
void add_string(Message<Field>& message, Field field, std::string_view text) {
  message.add_string(field, text.data(), text.size());
}

enum class Trace : Tag { kPacket = 1 };

enum class TracePacket : Tag {
  kFtraceEvents = 1,
  kProcessTree = 2,
  kClockSnapshot = 6,
  kTimestamp = 8,
  kTrustedPacketSequenceId = 10,
  kTrackEvent = 11,
  kInternedData = 12,
  kSequenceFlags = 13,
  kSystemInfo = 45,
  kCompressedPackets = 50,
  kTimestampClockId = 58,
  kTracePacketDefaults = 59,
  kTrackDescriptor = 60,
  kPerfSample = 66,
  kFirstPacketOnSequence = 87,
  kWeftBlockedSample = perfetto_marks::kBlockedSampleField,
};
enum SequenceFlag : uint32_t { kIncrementalStateCleared = 1, kNeedsIncrementalState = 2 };
enum class TracePacketDefaults : Tag { kTimestampClockId = 58 };

enum class ClockSnapshot : Tag {
  kClocks = 1,
  kPrimaryTraceClock = 2,
  kWeftOtherClock = perfetto_marks::kOtherClockField,
  kWeftZero = perfetto_marks::kZeroField
};
enum class Clock : Tag { kClockId = 1, kTimestamp = 2, kIsIncremental = 3 };
enum ClockId : uint32_t {
  kRealtime = 1,
  kMonotonic = 3,
  kMonotonicRaw = 5,
  kBoottime = 6,
  kFirstSequenceClock = 64
};

enum class TrackDescriptor : Tag {
  kUuid = 1,
  kName = 2,
  kProcess = 3,
  kThread = 4,
  kParentUuid = 5,
  kCounter = 8,
  kWeftLaneOf = perfetto_marks::kLaneOfField,
  kWeftDevice = perfetto_marks::kDeviceField,
  kWeftUtid = perfetto_marks::kUtidField,
  kWeftUpid = perfetto_marks::kUpidField,
  kWeftIsEngine = perfetto_marks::kIsEngineField,
  kWeftKernelOnly = perfetto_marks::kKernelOnlyField,
};
enum class ProcessDescriptor : Tag { kPid = 1, kCmdline = 2, kProcessName = 6 };
enum class ThreadDescriptor : Tag { kPid = 1, kTid = 2, kThreadName = 5 };
enum class CounterDescriptor : Tag { kCategories = 2, kUnitName = 6 };

enum class TrackEvent : Tag {
  kCategoryIids = 3,
  kDebugAnnotations = 4,
  kType = 9,
  kNameIid = 10,
  kTrackUuid = 11,
  kCategories = 22,
  kName = 23,
  kCounterValue = 30,
  kDoubleCounterValue = 44,
  kFlowIds = 47,
};
enum EventType : int32_t { kSliceBegin = 1, kSliceEnd = 2, kInstant = 3, kCounter = 4 };

enum class DebugAnnotation : Tag {
  kNameIid = 1,
  kIntValue = 4,
  kDoubleValue = 5,
  kStringValue = 6,
  kName = 10,
  kDictEntries = 11,
  kStringValueIid = 17,
};

enum class InternedData : Tag {
  kEventCategories = 1,
  kEventNames = 2,
  kDebugAnnotationNames = 3,
  kFunctionNames = 5,
  kFrames = 6,
  kCallstacks = 7,
  kBuildIds = 16,
  kMappingPaths = 17,
  kSourcePaths = 18,
  kMappings = 19,
  kDebugAnnotationStringValues = 29,
};
enum class InternedString : Tag { kIid = 1, kText = 2 };

/// `data` is the content of an InternedData.
inline void add_interned_text(Bytes& data, InternedData table, uint64_t iid,
                              std::string_view text) {
  Message<InternedData> tables(data);
  Message<InternedString> entry(tables, table);
  entry.add_uint64(InternedString::kIid, iid);
  add_string(entry, InternedString::kText, text);
}

enum class Mapping : Tag {
  kIid = 1,
  kBuildId = 2,
  kPathStringIds = 7,
  kWeftIsKernel = perfetto_marks::kIsKernelField
};
enum class StackFrame : Tag {
  kIid = 1,
  kFunctionNameId = 2,
  kMappingId = 3,
  kRelPc = 4,
  kSourcePathIid = 5,
  kLineNumber = 6,
  kWeftInlined = perfetto_marks::kInlinedField,
  kWeftNameless = perfetto_marks::kNamelessField,
  kWeftAddressIsLine = perfetto_marks::kAddressIsLineField
};
enum class Callstack : Tag { kIid = 1, kFrameIds = 2 };
enum class PerfSample : Tag {
  kCpu = 1,
  kPid = 2,
  kTid = 3,
  kCallstackIid = 4,
  kCpuMode = 5,
  kUnwindError = 16,
  kWeftPeriod = perfetto_marks::kPeriodField,
  kWeftDuration = perfetto_marks::kDurationField
};
enum CpuMode : int32_t { kKernelMode = 1, kUserMode = 2 };
enum UnwindError : int32_t { kUnknownUnwindError = 0 };

enum class SystemInfo : Tag { kUtsname = 1 };
enum class Utsname : Tag { kSysname = 1, kRelease = 3 };

enum class ProcessTree : Tag { kProcesses = 1 };
enum class TreeProcess : Tag { kPid = 1, kPpid = 2, kCmdline = 3 };

enum class FtraceEventBundle : Tag { kCpu = 1, kEvent = 2 };
enum class FtraceEvent : Tag {
  kTimestamp = 1,
  kPid = 2,
  kSchedSwitch = 4,
  kCpuFrequency = 11,
  kCpuIdle = 13,
  kSchedWaking = 20,
  kSoftirqEntry = 24,
  kSoftirqExit = 25,
  kIrqHandlerEntry = 36,
  kIrqHandlerExit = 37,
  kGeneric = 327,
};
enum class SchedSwitch : Tag {
  kPrevComm = 1,
  kPrevPid = 2,
  kPrevPrio = 3,
  kPrevState = 4,
  kNextComm = 5,
  kNextPid = 6,
  kNextPrio = 7,
};
enum class SchedWaking : Tag { kComm = 1, kPid = 2, kTargetCpu = 5 };
enum class CpuState : Tag { kState = 1, kCpuId = 2 };
/// The entries and exits of interrupts. Only a hard one has the second field.
enum class Irq : Tag { kNumber = 1, kNameOrResult = 2 };
enum class GenericEvent : Tag { kName = 1, kField = 2 };
enum class GenericField : Tag { kName = 1, kStringValue = 3, kIntValue = 4 };

}  // namespace weft::perfetto::proto
