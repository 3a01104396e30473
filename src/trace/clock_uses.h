// Which events were timed by which row of `clock`. Two events line up exactly if they are on the
// same clocks, and otherwise only as well as the clocks that they do not share.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "trace/trace.h"

namespace weft {

/// In `metadata`, before a clock's name. The value is "device NAME", "cpu N", or "process" with a
/// `upid`.
constexpr std::string_view kOnClockKey = "on clock ";
/// In `metadata`, before the name of a clock that stands for the alignment of a merged trace. The
/// value says how to align that trace better.
constexpr std::string_view kToAlignKey = "to align ";

/// The events of one process, device or CPU are on this clock. With none of these, those of any
/// device may be.
struct ClockUse {
  StringId clock;
  ProcessId process;
  StringId device;
  CpuId cpu;  // for the kernel's events

  bool is_of_any_device() const { return !process && !device && !cpu; }
};

/// Of the clocks that have an error. Where `metadata` says nothing of one, it is of the device with
/// whose name its own begins, as "npu timer" is of "npu".
std::vector<ClockUse> clock_uses_of(const Trace& trace);

/// The row of `metadata` that states it.
Metadata fact_of(const ClockUse& use, StringPool& strings);

/// Each once.
std::vector<StringId> devices_of(const Trace& trace);

}  // namespace weft
