// What a producer may state about a pipeline that runs by a clock, and has queues.
#pragma once

#include <string_view>

namespace weft::pipeline_facts {

/// The category of slices in which a thread waits because its work is early.
constexpr std::string_view kClockCategory = "clock";

// Instants. Each has the arguments below, but the second has no reason.
constexpr std::string_view kDrop = "drop";
/// A frame had to wait for room in a queue.
constexpr std::string_view kQueueFull = "queue full";

constexpr std::string_view kStreamArg = "stream";
/// The frame's number.
constexpr std::string_view kFrameArg = "frame";
constexpr std::string_view kElementArg = "element";
constexpr std::string_view kReasonArg = "reason";

// Reasons for a drop.
constexpr std::string_view kFull = "full";
constexpr std::string_view kLate = "late";
constexpr std::string_view kByDesign = "by design";

}  // namespace weft::pipeline_facts
