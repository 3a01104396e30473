// What a reader may state about programs that work in steps on accelerators, as in training.
#pragma once

#include <string_view>

namespace weft {

/// In `metadata`, of a process. Its frames are steps as the host saw them: a step launches work and
/// need not wait for it, and what any of the process's threads launches meanwhile is the step's.
constexpr std::string_view kWorksInStepsKey = "works_in_steps";

/// Arguments of a task that cannot finish before tasks on other devices have begun, such as an
/// all-reduce. The group is a text, which is empty if the file does not name it.
constexpr std::string_view kCollectiveGroupArg = "collective_group";
/// How many devices take part, if that is known.
constexpr std::string_view kCollectiveSizeArg = "collective_size";
/// Which of its group's operations it is, if the file counts them.
constexpr std::string_view kCollectiveSequenceArg = "collective_sequence";

}  // namespace weft
