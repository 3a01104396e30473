#pragma once

#include <string_view>
#include <vector>

#include "trace/trace.h"

namespace weft {

/// In `metadata`, of a subject whose descent the trace may not show: a snapshot, a part or a window
/// lacks the forks before it.
constexpr std::string_view kSubjectKey = "subject";

/// By process: whether the recording was made for it. Those are the command, a process that was
/// attached to, and the descendants of both. A trace of the whole system has none.
std::vector<bool> find_subjects(const Trace& trace);

/// The subject that is the real program: the one that was attached to, or else the one that did
/// most. A launcher, such as `timeout` or a shell, is passed over. None if there is no subject.
ProcessId find_main_subject(const Trace& trace);

}  // namespace weft
