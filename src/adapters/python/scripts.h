// The parts of the adapter that are written in Python. They are built into it.
#pragma once

#include "adapters/python/cpython.h"
#include "scripts.stamp.h"

/// Declares `const char name[]`, with the text of a file below src/adapters/python/.
// NOLINTBEGIN(bugprone-macro-parentheses): `name` is being declared.
#define WEFT_SCRIPT(name, path)                                                             \
  __asm__(".pushsection .rodata\n.hidden " #name "\n" #name ": .incbin \"" WEFT_SCRIPTS_DIR \
          "/" path "\"\n.byte 0\n.popsection");                                             \
  extern "C" [[gnu::visibility("hidden")]] const char name[]
// NOLINTEND(bugprone-macro-parentheses)

namespace weft::python {

/// Runs a script as a module that is in no one's sys.modules, and then calls its `adapt` with
/// `subject`. `functions` ends with an empty entry; the script finds them in its global `native`.
/// If the script raises, one line says that `what` is not recorded, and the program goes on.
void run_script(const char* text, PyMethodDef* functions, PyObject* subject, const char* what);

/// Says in one line, on stderr and in the trace, that `what` is not recorded. The reason is the
/// exception that is set, which is cleared.
void give_up_on(const char* what);

/// Calls `adapt` once, when the program's first import of that top-level module has succeeded.
void when_imported(const char* name, void (*adapt)(PyObject* module));

}  // namespace weft::python
