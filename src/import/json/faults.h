// What goes wrong in JSON files in particular. docs/import/json.md lists these for users.
#pragma once

#include <string_view>

#include "import/common/limits.h"
#include "import/common/repairs.h"

namespace weft::json {

constexpr Repair kInvalidEscape{"invalid_escape", "kept a backslash that begins no escape"};
constexpr Repair kControlCharacter{"raw_control_character",
                                   "kept a control character that was not escaped"};
constexpr Repair kLoneSurrogate{"lone_surrogate", "replaced half a surrogate pair with U+FFFD"};
constexpr Repair kStrayComma{"stray_comma", "ignored a stray comma"};
constexpr Repair kNonFinite{"non_finite_number", "kept a number that JSON does not allow"};
constexpr Repair kBareWord{"unquoted_text", "kept an argument that lacks its quotes, as text"};
constexpr Repair kMalformedMember{"malformed_member", "skipped a malformed part of the file"};
constexpr Repair kCounterNotANumber{"counter_not_a_number",
                                    "left out a counter's value that is no number"};
constexpr Repair kEventWithoutTime{
    "event_without_time", "moved an event from time 0, far before the rest, to the trace's start"};
constexpr Repair kSystemEventsUnread{
    "system_trace_not_read",
    "systemTraceEvents is not read; for the kernel's events, record in Perfetto's format"};
constexpr Repair kBasesDiffer{
    "time_bases_differ",
    "joined traces count from different times; to align them, give them as separate files"};

// The details of kBeyondLimit.
constexpr std::string_view kNestingLimit = "nesting deeper than 128";
constexpr std::string_view kKeyLimit = "an argument's key of over 4 KiB";
constexpr std::string_view kStringLimit = "a string of over 16 MiB";
constexpr std::string_view kEventLimit = "an event of over 64 MiB";
constexpr std::string_view kAllKeysLimit = "so many arguments that their keys take over 8 MiB";
constexpr std::string_view kTimeLimit = "a time beyond 2^62 ns; ts and dur must be microseconds";
static_assert(limits::kNesting == 128 && limits::kKeyBytes == 4 * kKiB &&
              limits::kStringBytes == 16 * kMiB && limits::kEventBytes == 64 * kMiB &&
              limits::kAllKeysBytes == 8 * kMiB);

}  // namespace weft::json
