// Names a frame from its code object.
#pragma once

#include "capture/stacks/python/frame_chain.h"
#include "capture/stacks/python/reading.h"

namespace weft::stacks::python {

/// Whether its function is over. Such a frame stays in memory until another takes its place.
bool has_returned(Memory& memory, const Layout& layout, const RawFrame& raw);

/// False for a code object that has been freed. Its name's place may then hold any other text.
bool is_alive(Memory& memory, const Layout& layout, uint64_t code);

/// `memory` fails unless the frame is at an instruction of a code object. The function is empty for
/// a frame that the interpreter has made for its own ends.
Frame name_frame(Memory& memory, const Layout& layout, const RawFrame& raw);

}  // namespace weft::stacks::python
