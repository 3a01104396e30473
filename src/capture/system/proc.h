// Reading /proc and /sys.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/child_process.h"
#include "base/units.h"

namespace weft {

/// Only in that namespace are the ids that ftrace gives the same as ours.
bool in_first_pid_namespace();

struct ProcessStat {
  std::string name;
  uint32_t parent = 0;
  Timestamp start = 0;  // rounded down to 10 ms
};

/// Nothing if it has gone. A tid will do too.
std::optional<ProcessStat> read_process_stat(uint32_t pid);
std::optional<uint32_t> process_of(uint32_t tid);

/// The entries of `folder` whose names are `prefix` and a number, as numbers in rising order.
std::vector<uint32_t> numbered_entries(const std::string& folder, std::string_view prefix = "");
std::vector<uint32_t> threads_of(uint32_t pid);

/// The paths that match a glob, sorted.
std::vector<std::string> paths_matching(const std::string& pattern);

/// The number in the line of `text` that starts with `key` and a colon.
std::optional<int64_t> number_after(std::string_view text, std::string_view key);

}  // namespace weft
