// What lies around the events: a list or an object, whole or cut, one or several.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include "import/common/input.h"
#include "import/common/repairs.h"
#include "import/json/event.h"

namespace weft::json {

/// They are called in the file's order, one at a time. The text is valid only during the call.
struct DocumentSink {
  std::function<void(std::span<const Event>)> on_events;
  /// For each small member beside traceEvents.
  std::function<void(std::string_view key, std::span<const Leaf> leaves, uint64_t offset)>
      on_member;
};

bool is_trace_document(Input& input);

void read_document(Input& input, Repairs& repairs, const DocumentSink& sink);

}  // namespace weft::json
