// Follows CPython's threads and frames through its memory.
#pragma once

#include <optional>
#include <vector>

#include "capture/stacks/python/layout.h"
#include "capture/stacks/python/memory.h"

namespace weft::stacks::python {

/// A frame before it is named.
struct RawFrame {
  uint64_t code = 0;
  /// As `Layout::instruction`.
  uint64_t instruction = 0;
  uint32_t copy_index = 0;
  /// As `Frame::loop`.
  uint64_t loop = 0;

  bool operator==(const RawFrame&) const = default;
};

/// Innermost first.
using FrameChain = std::vector<RawFrame>;

/// By tid: the address of the state of each thread that is running Python code.
HashMap<uint32_t, uint64_t> find_threads(Memory& memory, const Layout& layout, uint64_t runtime);

/// Empty unless `state` is that of the thread `tid`, and it has frames. Nothing if the chain is
/// broken, as when it changes meanwhile. It ends a little past the depth that a stack may have.
std::optional<FrameChain> read_chain(Memory::Blocks& blocks, const Layout& layout, uint64_t state,
                                     uint32_t tid);

}  // namespace weft::stacks::python
