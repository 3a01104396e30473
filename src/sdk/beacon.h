// The way to a capture for a program that has lost WEFT_CAPTURE, or /dev/shm; see format/beacon.h.
#pragma once

#include "sdk/system.h"

namespace weft::sdk {

/// False if this process descends from no capture. If it cannot reach the folder, that is empty.
bool follow_beacon(Path& capture_folder);

/// Tells the capture that this process descends from, if any, that its events are lost.
void report_absence(int error);

}  // namespace weft::sdk
