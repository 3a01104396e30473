#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace weft::remote {

/// What a board of one architecture needs: the agent, and the adapters with their library.
struct Kit {
  struct Part {
    /// From the kit's root.
    std::string path;
    std::string bytes;
  };

  std::string agent;
  std::vector<Part> parts;
  /// It differs when any byte does.
  std::string name;
  uint64_t bytes = 0;

  /// `machine` is as `uname -m` says it. Throws if there is none for that.
  static Kit for_machine(const std::string& machine);
};

}  // namespace weft::remote
