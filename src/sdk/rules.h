#pragma once

#include "format/buffer.h"

namespace weft::sdk {

/// Whether the glob in [pattern, end) matches all of `text`. It knows *, ? and [a-z]. fnmatch may
/// allocate, which a signal handler must not.
bool glob_matches(const char* pattern, const char* end, const char* text);

/// A pattern of at most `size` bytes matches an event's category, its name, or both as
/// "category:name". A log has no name.
bool event_matches(const char* pattern, size_t size, const char* category, const char* name);

/// What the rules make of an event: kGateOn or kGateOff.
char event_gate(format::Settings& settings, const char* category, const char* name);

/// The lowest level that is recorded from `source`, or kGateOff.
char log_gate(format::Settings& settings, const char* source);

bool engine_is_wanted(format::Orders& orders, const char* name);

}  // namespace weft::sdk
