// Reading /proc and /sys.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/processes.h"
#include "base/units.h"

namespace weft {

/// Only in that namespace are the ids that ftrace gives the same as ours.
bool in_first_pid_namespace();
bool is_first_pid_namespace(uint64_t inode);

/// A file of /proc/PID; empty if it cannot be read.
std::string read_proc_file(pid_t pid, std::string_view name);

std::optional<uint32_t> process_of(uint32_t tid);

/// The entries of `folder` whose names are `prefix` and a number, as numbers in rising order.
std::vector<uint32_t> numbered_entries(const std::string& folder, std::string_view prefix = "");
std::vector<uint32_t> threads_of(uint32_t pid);

/// The paths that match a glob, sorted.
std::vector<std::string> paths_matching(const std::string& pattern);

/// The number in the line of `text` that starts with `key`, and a colon or a space.
std::optional<int64_t> number_after(std::string_view text, std::string_view key);

struct CpuTicks {
  int64_t busy;
  int64_t idle;
  int64_t steal;
};

/// By CPU, from the text of /proc/stat.
std::map<uint32_t, CpuTicks> parse_cpu_ticks(const std::string& text);

}  // namespace weft
