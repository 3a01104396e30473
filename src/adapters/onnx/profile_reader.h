// What the profiles of sessions and of single runs have in common.
#pragma once

#include <cstdint>
#include <cstdio>
#include <functional>

#include "adapters/onnx/caveats.h"
#include "adapters/onnx/profile_event.h"

namespace weft::onnx {

/// Visits its operators and runs. False if the file stops short, as on a full disk.
bool read_profile(std::FILE* profile, const std::function<void(ProfileEvent&)>& visit);

/// `frame` is zeroed if the thread's own frame scopes tell it.
void record_operator(const ProfileEvent& event, weft_frame frame, weft_clock clock,
                     int64_t begin_ns, int64_t end_ns, Caveats& caveats);

/// A slice for time that the profile has added to a run.
void record_own_time(uint32_t tid, weft_clock clock, int64_t begin_ns, int64_t end_ns);

/// A clock whose ticks are trace time already. It gives the error of the times between these two a
/// row in the table `clock`.
weft_clock open_clock(const char* name, int64_t begin_ns, int64_t end_ns, int64_t error_ns);

}  // namespace weft::onnx
