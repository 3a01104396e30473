// What a producer may state about where a frame's coroutines were suspended.
#pragma once

#include <string_view>

namespace weft::await_facts {

/// The category of an instant, in a frame scope, at which a coroutine goes on after an await. Its
/// name lists the calls that were suspended, innermost first:
/// "sleep (/lib/tasks.py:639) ← fetch (/srv/app.py:40)".
constexpr const char* kCategory = "await";
constexpr std::string_view kBetweenCalls = " ← ";
/// Its argument: how long ago the coroutine was suspended, which was in a frame scope too.
constexpr const char* kWaitedKey = "waited_ns";
/// Its argument, if the end of one of the frame's tasks let it go on: how long ago that was.
constexpr const char* kTaskEndedKey = "task_ended_ns";

/// The category of an instant at which an event loop has looked for timers and I/O that are due. A
/// loop that has stated three within a millisecond may leave the next out.
constexpr const char* kPollCategory = "await.poll";

}  // namespace weft::await_facts
