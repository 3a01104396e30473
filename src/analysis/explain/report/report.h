#pragma once

#include <ostream>
#include <string>
#include <vector>

namespace weft::explain {

class Explanation;
namespace replay {
struct WhatIf;
}

/// How the user named the traces, so that the commands which we suggest read the same. Each part is
/// quoted for a shell, and has a space before it.
struct Invocation {
  std::string traces = " trace.weft";
  std::string window;
  std::string options;
};

/// For people. What limits throughput is given in full if no frame stands out, or on demand.
std::string as_text(const Explanation& explanation, const Invocation& invocation,
                    bool wants_throughput = false);

/// For programs: every list in full. Keys are only ever added.
void write_json(const Explanation& explanation, const std::vector<std::string>& warnings,
                std::ostream& out, const replay::WhatIf* what_if = nullptr);

}  // namespace weft::explain
