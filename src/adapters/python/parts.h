// Each is called once, with the GIL, while the interpreter starts. Only built-in modules may be
// imported then.
#pragma once

namespace weft::python {

void watch_collections();
void watch_imports();
void watch_threads();

}  // namespace weft::python
