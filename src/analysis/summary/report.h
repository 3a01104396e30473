#pragma once

#include <string>

namespace weft {

struct Trace;

/// For people: the answer first, and only the top of each long list.
std::string summary_as_text(const Trace& trace);

/// The part of that which says what the trace holds, and what was lost, repaired or guessed.
struct TraceNotes {
  std::string contents;
  std::string clocks;
  std::string repairs;
  std::string losses;
};
TraceNotes notes_on(const Trace& trace);

/// For programs: every list in full. Keys are only ever added.
std::string summary_as_json(const Trace& trace);

}  // namespace weft
