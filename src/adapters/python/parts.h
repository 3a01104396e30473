// Each is called once, with the GIL, while the interpreter starts. Only built-in modules may be
// imported then, and sys.stderr is not there yet.
#pragma once

#include "adapters/python/entry.h"

namespace weft::python {

void watch_gil(WeftReplaceImport replace_import);
void watch_collections();
void watch_imports();
void watch_onnxruntime();
void watch_calls();
void watch_thread_names();
void watch_torch();

}  // namespace weft::python
