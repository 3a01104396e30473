#pragma once

#include <vector>

#include "import/merge/part.h"
#include "trace/window.h"

namespace weft::merge {

/// One trace of parts that have been aligned. Only what is known to be the same is joined: a thread
/// of one part and its scheduler data in another. A device or stream whose name an earlier part has
/// gets its file's name after its own.
Trace combine(std::vector<Part> parts, const Window& window);

}  // namespace weft::merge
