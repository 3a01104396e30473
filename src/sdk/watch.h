// Starting and stopping at a frame or event. The program switches itself at that very moment, and
// leaves the time for the recorder, which switches the others.
#pragma once

#include "format/buffer.h"

namespace weft::sdk {

/// Whether any event may start or stop the recording; and whether one must come to start it.
bool watches_events(const format::Buffer& buffer);
bool awaits_event(const format::Buffer& buffer);

/// An event is about to happen, which the rules may have `wanted`. False if it is of no concern.
bool count_event(const format::Buffer& buffer, const char* category, const char* name, bool wanted);

/// Before the begin is written, and after the end is.
void watch_frame_begin(const format::Buffer& buffer, uint64_t id, uint64_t number);
void watch_frame_end(const format::Buffer& buffer, uint64_t id);

void reach_start(const format::Buffer& buffer);
void reach_stop(const format::Buffer& buffer);

}  // namespace weft::sdk
