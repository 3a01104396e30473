// What the adapter offers to its part of the preload.
#pragma once

#include <cstdint>

/// gst_clock_id_wait.
using WeftClockWait = int (*)(void* clock_id, int64_t* jitter);

/// Offers the tracer to the GStreamer that is loaded from `library`, which is about to start those
/// that `tracers` names. Returns the list that it should use instead.
extern "C" const char* weft_gstreamer_add_tracer(const char* library, const char* tracers);

/// Calls `wait`, and records it.
extern "C" int weft_gstreamer_clock_wait(WeftClockWait wait, void* clock_id, int64_t* jitter);
