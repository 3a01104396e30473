// The fields that we read, from protos/perfetto/trace/ in Perfetto's repository: one namespace for
// each message.
#pragma once

#include "import/perfetto/wire.h"
#include "trace/perfetto_marks.h"

namespace weft::pftrace::proto {

namespace packet {
constexpr Tag kFtraceEvents = sized(1), kProcessTree = sized(2), kTrustedUid = varint(3),
              kClockSnapshot = sized(6), kSysStats = sized(7), kTimestamp = varint(8),
              kProcessStats = sized(9), kSequenceId = varint(10), kTrackEvent = sized(11),
              kInternedData = sized(12), kSequenceFlags = varint(13), kTraceConfig = sized(33),
              kFtraceStats = sized(34), kTraceStats = sized(35), kSyncMarker = sized(36),
              kStateCleared = varint(41), kPreviousDropped = varint(42),
              kProcessDescriptor = sized(43), kThreadDescriptor = sized(44),
              kSystemInfo = sized(45), kTrigger = sized(46), kDeflated = sized(50),
              kClockId = varint(58), kDefaults = sized(59), kTrackDescriptor = sized(60),
              kModuleSymbols = sized(61), kPerfSample = sized(66), kCpuInfo = sized(67),
              kServiceEvent = sized(69), kExtensions = sized(72), kFirstOnSequence = varint(87),
              kTraceUuid = sized(89), kMachineId = varint(98), kProvenance = sized(124),
              kZstd = sized(133), kBlockedSample = sized(perfetto_marks::kBlockedSampleField);
}  // namespace packet

namespace defaults {
constexpr Tag kTrackEvent = sized(11), kPerfSample = sized(12), kClockId = varint(58);
}

namespace snapshot {
constexpr Tag kClock = sized(1), kPrimaryClock = varint(2);
}

namespace clock_reading {
constexpr Tag kId = varint(1), kTimestamp = varint(2), kIsIncremental = varint(3),
              kUnitNs = varint(4);
}

namespace track {
constexpr Tag kUuid = varint(1), kName = sized(2), kProcess = sized(3), kThread = sized(4),
              kParentUuid = varint(5), kCounter = sized(8), kStaticName = sized(10),
              kAtraceName = sized(13);
}  // namespace track

namespace process {
constexpr Tag kPid = varint(1), kCmdline = sized(2), kName = sized(6);
}

namespace thread {
constexpr Tag kPid = varint(1), kTid = varint(2), kName = sized(5), kReferenceUs = varint(6),
              kReferenceCpuUs = varint(7);
}  // namespace thread

namespace counter {
constexpr Tag kType = varint(1), kCategory = sized(2), kUnit = varint(3), kMultiplier = varint(4),
              kIsIncremental = varint(5), kUnitName = sized(6);
}  // namespace counter

namespace event {
constexpr Tag kDeltaUs = varint(1), kCpuDeltaUs = varint(2), kCategoryIid = varint(3),
              kAnnotation = sized(4), kTaskExecution = sized(5), kLegacy = sized(6),
              kType = varint(9), kNameIid = varint(10), kTrackUuid = varint(11),
              kExtraValue = varint(12), kAbsoluteUs = varint(16), kCpuAbsoluteUs = varint(17),
              kLogMessage = sized(21), kCategory = sized(22), kName = sized(23),
              kCounterValue = varint(30), kExtraUuid = varint(31), kSource = sized(33),
              kSourceIid = varint(34), kOldFlowId = varint(36), kOldFlowEnd = varint(42),
              kRealCounterValue = fixed64(44), kExtraRealUuid = varint(45),
              kExtraRealValue = fixed64(46), kFlowId = fixed64(47), kFlowEnd = fixed64(48);
}  // namespace event

namespace legacy {
constexpr Tag kNameIid = varint(1), kPhase = varint(2), kDurationUs = varint(3),
              kCpuDurationUs = varint(4), kUnscopedId = varint(6), kIdScope = sized(7),
              kBindId = varint(8), kLocalId = varint(10), kGlobalId = varint(11),
              kBindToEnclosing = varint(12), kFlowDirection = varint(13),
              kInstantScope = varint(14), kPid = varint(18), kTid = varint(19);
}  // namespace legacy

namespace task_execution {
constexpr Tag kSourceIid = varint(1);
}

namespace log_message {
constexpr Tag kSourceIid = varint(1), kBodyIid = varint(2), kPriority = varint(3);
}

namespace source {
constexpr Tag kIid = varint(1), kFile = sized(2), kFunction = sized(3), kLine = varint(4);
}

namespace annotation {
constexpr Tag kNameIid = varint(1), kBool = varint(2), kUint = varint(3), kInt = varint(4),
              kReal = fixed64(5), kString = sized(6), kPointer = varint(7), kNested = sized(8),
              kJson = sized(9), kName = sized(10), kEntry = sized(11), kElement = sized(12),
              kProto = sized(14), kStringIid = varint(17);
}  // namespace annotation

namespace nested {
constexpr Tag kKey = sized(2), kEntry = sized(3), kElement = sized(4), kInt = varint(5),
              kReal = fixed64(6), kBool = varint(7), kString = sized(8);
}  // namespace nested

namespace interned {
constexpr Tag kCategory = sized(1), kEventName = sized(2), kAnnotationName = sized(3),
              kSource = sized(4), kFunctionName = sized(5), kFrame = sized(6),
              kCallstack = sized(7), kBuildId = sized(16), kMappingPath = sized(17),
              kSourcePath = sized(18), kMapping = sized(19), kLogBody = sized(20),
              kKernelSymbol = sized(26), kAnnotationString = sized(29);
}  // namespace interned

namespace interned_text {
constexpr Tag kIid = varint(1), kText = sized(2);
}

namespace mapping {
constexpr Tag kBuildIdIid = varint(2), kPathIid = varint(7),
              kIsKernel = varint(perfetto_marks::kIsKernelField);
}

namespace stack_frame {
constexpr Tag kFunctionIid = varint(2), kMappingIid = varint(3), kAddress = varint(4),
              kFileIid = varint(5), kLine = varint(6),
              kInlined = varint(perfetto_marks::kInlinedField),
              kNameless = varint(perfetto_marks::kNamelessField),
              kAddressIsLine = varint(perfetto_marks::kAddressIsLineField);
}

namespace callstack {
constexpr Tag kFrameIid = varint(2);
}

namespace perf_sample {
constexpr Tag kCpu = varint(1), kPid = varint(2), kTid = varint(3), kCallstackIid = varint(4),
              kUnwindError = varint(16), kRecordsLost = varint(17), kSkippedReason = varint(18),
              kPeriod = varint(perfetto_marks::kPeriodField),
              kDuration = varint(perfetto_marks::kDurationField);
}  // namespace perf_sample

namespace perf_defaults {
constexpr Tag kTimebase = sized(1);
}

namespace timebase {
constexpr Tag kPeriod = varint(1), kFrequency = varint(2), kTracepoint = sized(3),
              kCounter = varint(4), kRawEvent = sized(5);
}

namespace module_symbols {
constexpr Tag kPath = sized(1), kBuildId = sized(2), kAddress = sized(3);
}

namespace address_symbols {
constexpr Tag kAddress = varint(1), kLine = sized(2);
}

namespace symbol_line {
constexpr Tag kFunction = sized(1), kFile = sized(2), kLine = varint(3);
}

namespace bundle {
constexpr Tag kCpu = varint(1), kEvent = sized(2), kLostEvents = varint(3), kCompact = sized(4),
              kClock = varint(5), kClockReading = varint(6), kBootReading = varint(7),
              kPreviousEnd = varint(10);
}  // namespace bundle

namespace compact {
constexpr Tag kSwitchTime = varint(1), kSwitchState = varint(2), kSwitchTid = varint(3),
              kSwitchPriority = varint(4), kComm = sized(5), kSwitchComm = varint(6),
              kWakingTime = varint(7), kWakingTid = varint(8), kWakingComm = varint(11),
              kWakingFlags = varint(12);
}  // namespace compact

namespace ftrace {
constexpr Tag kTimestamp = varint(1), kTid = varint(2), kPrint = sized(3), kSwitch = sized(4),
              kFlags = varint(5), kCpuFrequency = sized(11), kCpuIdle = sized(13),
              kWakeup = sized(17), kBlockedReason = sized(18), kWaking = sized(20),
              kSoftirqEntry = sized(24), kSoftirqExit = sized(25), kIrqEntry = sized(36),
              kIrqExit = sized(37), kWakeupNew = sized(114), kNewTask = sized(235),
              kRename = sized(236), kExec = sized(237), kExit = sized(238), kFork = sized(239),
              kFree = sized(240), kGeneric = sized(327), kTemperature = sized(341);
}  // namespace ftrace

namespace generic {
constexpr Tag kName = sized(1), kField = sized(2);
}

namespace generic_field {
constexpr Tag kName = sized(1), kString = sized(3), kInt = varint(4), kUint = varint(5);
}

namespace tree {
constexpr Tag kProcess = sized(1), kThread = sized(2), kEndTimestamp = varint(3);
}

namespace tree_process {
constexpr Tag kPid = varint(1), kParentPid = varint(2), kCmdline = sized(3);
}

namespace tree_thread {
constexpr Tag kTid = varint(1), kName = sized(2), kPid = varint(3);
}

namespace process_stats {
constexpr Tag kProcess = sized(1);
}

namespace sys_stats {
constexpr Tag kMeminfo = sized(1), kCpuTimes = sized(3), kForks = varint(4),
              kInterrupts = varint(5), kSoftInterrupts = varint(7), kDevfreq = sized(10),
              kCpuKhz = varint(11), kThermalZone = sized(15);
}  // namespace sys_stats

namespace cpu_info {
constexpr Tag kCpu = sized(1);
// Of each CPU.
constexpr Tag kFrequency = varint(2), kCapacity = varint(3);
}  // namespace cpu_info

namespace system_info {
constexpr Tag kUtsname = sized(1);
}

namespace utsname {
constexpr Tag kRelease = sized(3);
}

namespace trace_stats {
constexpr Tag kBuffer = sized(1);
}

namespace buffer_stats {
constexpr Tag kChunksOverwritten = varint(3), kChunksDiscarded = varint(18);
}

namespace ftrace_stats {
constexpr Tag kPhase = varint(1), kCpu = sized(2);
}

namespace cpu_stats {
constexpr Tag kCpu = varint(1), kOverrun = varint(3);
}

namespace trigger {
constexpr Tag kName = sized(1);
}

}  // namespace weft::pftrace::proto
