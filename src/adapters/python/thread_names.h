#pragma once

namespace weft::python {

/// States the calling thread's name again if a second has passed, so that a ring still has it.
void repeat_thread_name();

}  // namespace weft::python
