#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "import/json/event.h"

namespace weft::json {

/// Parses sound JSON, with simdjson's on-demand interface: that keeps the text of numbers, and its
/// first stage, which does most of the work, picks its instructions at run time.
class EventParser {
 public:
  /// Returns whether it took the event, whose text is valid only during the call.
  using Sink = std::function<bool(const Event&)>;

  struct Outcome {
    /// How much of the text the events that were taken fill.
    size_t length = 0;
    /// The limit that the next event is beyond, if that was what ended the work.
    std::string_view limit;
  };

  EventParser();
  ~EventParser();

  /// Hands over the objects at the front of `list`, until one is not sound or not taken. They have
  /// commas between them, or are on lines of their own. `offset` is that of `list` in the file.
  Outcome parse(std::string_view list, uint64_t offset, const Sink& sink);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace weft::json
