// The text markers that Android's atrace, and anyone else, writes to ftrace: "B|812|draw".
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "import/perfetto/context.h"
#include "import/perfetto/threads.h"
#include "import/perfetto/tracks.h"

namespace weft::pftrace {

struct Marker {
  char phase = 0;
  int32_t pid = 0;
  StringId name;
  StringId track;
  Number value;  // of a counter, or the cookie that pairs an async begin and end
  uint64_t place = 0;

  /// Nothing if the text is no marker.
  static std::optional<Marker> parse(std::string_view text, Context& context);
};

/// `thread` wrote it at `ts`.
void add_marker(const Marker& marker, Timestamp ts, ThreadId thread, Context& context,
                Threads& threads, Tracks& tracks);

}  // namespace weft::pftrace
