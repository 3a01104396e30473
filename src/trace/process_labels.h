#pragma once

#include <fmt/core.h>

#include <map>
#include <string>
#include <vector>

#include "trace/rows.h"

namespace weft {

/// How a .pftrace says whose metadata it holds: "app 870", and "app 870#2" for a second of that
/// name and pid. `text_of` turns a StringId into its text.
std::vector<std::string> label_processes(const Table<Process>& processes, auto text_of) {
  std::vector<std::string> labels;
  std::map<std::string, int> seen;
  for (const Process process : processes.rows()) {
    std::string& label =
        labels.emplace_back(fmt::format("{} {}", text_of(process.name), process.pid.value_or(0)));
    if (const int count = ++seen[label]; count > 1) label += fmt::format("#{}", count);
  }
  return labels;
}

}  // namespace weft
