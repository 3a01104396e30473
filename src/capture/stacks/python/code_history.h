// Tells whether the name that was read for a frame is surely its own.
//
// A frame has only the address of its code, and the name is read a moment later. By then a running
// thread may have freed that code, and made other code in its place. So a name counts once many
// looks have found it at that address. Until then, the same call must be found several times in a
// row. Where the code has changed from one look to the next, even that could be chance, and no name
// counts for a while.
#pragma once

#include <map>
#include <span>

#include "capture/stacks/python/reading.h"

namespace weft::stacks::python {

/// For one process.
class CodeHistory {
 public:
  /// So many looks in a row settle each frame that is in all of them.
  static constexpr uint32_t kLooksInARow = 4;

  /// The next look does not follow on the last one.
  void pause() { ++look_; }
  /// Code at this address was freed or replaced while it was being read.
  void distrust(uint64_t address);
  /// Notes one look at a stack, innermost frame first. Returns how many of the outermost are sure.
  size_t count_sure(std::span<const Frame> frames);

 private:
  struct Code {
    /// These two are hashes.
    size_t name = 0;
    size_t callers = 0;
    uint64_t last_look = 0;
    uint64_t nameless_until_look = 0;
    /// How many more looks must find this name before it counts under any caller.
    uint32_t doubt = 0;
    uint32_t looks_in_a_row = 0;
  };

  /// By address.
  std::map<uint64_t, Code> codes_;
  uint64_t look_ = 0;
};

}  // namespace weft::stacks::python
