// What a producer may state about a lock that one thread of a process holds at a time.
#pragma once

#include <string_view>

namespace weft::lock_facts {

/// The category of a slice in which a thread waits for the lock that the slice is named after.
constexpr std::string_view kWaitCategory = "lock.wait";
/// The category of an instant at which a thread gives up the lock that it is named after, while
/// another waits for it. So a moment of a wait belongs to the thread with the next such instant.
constexpr std::string_view kReleaseCategory = "lock.release";

}  // namespace weft::lock_facts
