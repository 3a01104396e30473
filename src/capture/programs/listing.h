#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace weft {

/// A program that a system-wide capture would record, and all that it has named so far.
struct ListedProgram {
  uint64_t pid = 0;
  uint32_t uid = 0;
  std::string name;
  std::string command;
  uint64_t buffer_bytes = 0;
  /// The pid of the recorder that has it now, or 0.
  uint32_t recorder = 0;
  std::map<std::string, std::set<std::string>> events_by_category;
  std::set<std::string> log_sources;
  std::set<std::string> streams;
  std::map<std::string, std::set<std::string>> engines_by_device;
};

/// By pid.
std::vector<ListedProgram> list_programs();

}  // namespace weft
