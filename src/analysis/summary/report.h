#pragma once

#include <string>

namespace weft {

struct Trace;

/// For people: the answer first, and only the top of each long list.
std::string summary_as_text(const Trace& trace);

/// The part of that which says what the trace holds, how good its clocks are, and what was lost.
struct TraceNotes {
  std::string contents;
  std::string clocks;
  std::string losses;
};
TraceNotes notes_on(const Trace& trace);

/// For programs: every list in full. Keys are only ever added.
std::string summary_as_json(const Trace& trace);

}  // namespace weft
