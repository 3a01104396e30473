#pragma once

#include <functional>
#include <span>
#include <string>

#include "capture/files/block_sink.h"

namespace weft {

/// Where a recording's files go: its output, and the numbered ones beside that.
class Destination {
 public:
  virtual ~Destination() = default;

  /// One whole block, to the output.
  virtual void write(std::span<const std::byte> block) = 0;
  /// Sends what has been written on its way to the disk, without waiting.
  virtual void hasten() {}

  /// False if the output is a pipe or device, which can be neither split nor copied.
  virtual bool can_split() const = 0;
  /// These return the number of the file. The output so far becomes a part, and a new one begins.
  virtual uint32_t end_part() = 0;
  /// A capture of its own, of the blocks that `fill` adds, after those of the output on request.
  virtual uint32_t add_snapshot(bool copies_output,
                                const std::function<void(BlockSink&)>& fill) = 0;

  virtual std::string path_of(uint32_t number) const = 0;
};

}  // namespace weft
