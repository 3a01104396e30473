#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "import/json/event.h"

namespace weft::json {

/// Parses sound JSON, with simdjson's on-demand interface: that keeps the text of numbers, and its
/// first stage, which does most of the work, picks its instructions at run time.
class EventParser {
 public:
  struct Outcome {
    /// Valid until the next call.
    std::span<const Event> events;
    /// How much of the text they fill.
    size_t length = 0;
    /// The limit that the next event is beyond, if that was what ended the work.
    std::string_view limit;
  };

  EventParser();
  ~EventParser();

  /// Takes the objects at the front of `list`, until one is not sound or has no phase. They have
  /// commas between them, or are on lines of their own. `offset` is that of `list` in the file.
  Outcome parse(std::string_view list, uint64_t offset);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace weft::json
