// What the preload calls.
#pragma once

/// Makes the interpreter call `stand_in` in place of the C library's `name`. Returns what it has
/// called so far, or null if it does not use that function.
using WeftReplaceImport = void* (*)(const char* name, void* stand_in);

/// With the GIL, while the interpreter starts.
extern "C" void weft_python_start(WeftReplaceImport replace_import);
