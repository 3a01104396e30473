// Which capture this process belongs to, as its environment says; and leaving that at exit.
#pragma once

#include "format/buffer.h"

namespace weft::sdk {

/// Makes the buffer that the environment asks for, if any, and calls the agent if that needs one.
bool enlist(format::Buffer& buffer);
/// Makes a dormant one, for weft_start.
bool enlist_privately(format::Buffer& buffer);

/// Has an agent record a reusable buffer. `output` may be null.
bool start_own_capture(const char* output);
/// Whether this process began the buffer's capture with that.
bool has_own_capture(const format::Buffer& buffer);
/// Returns whether the file is complete.
bool end_own_capture(const format::Buffer& buffer);

/// At exit.
void sign_off(const format::Buffer& buffer);
/// In the child of a fork.
void forget_parents_enlistment();

}  // namespace weft::sdk
