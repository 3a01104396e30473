#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "import/common/input.h"

namespace weft {

/// The lines of a file, without their ends, whichever system's those are.
class LineSource {
 public:
  explicit LineSource(Input& input) : input_(input) { input.decode_text(); }

  /// Valid until the next call. A line of over 16 MiB comes in pieces.
  std::optional<std::string_view> next();
  /// Of the last line, from 1.
  uint64_t number() const { return number_; }
  /// Whether the last line had its end. One without may have been cut.
  bool was_ended() const { return was_ended_; }

 private:
  Input& input_;
  uint64_t number_ = 0;
  bool was_ended_ = true;
};

}  // namespace weft
