// A block is one use of a scope, from its __enter__ to its __exit__.
//
// libweft's scopes nest on a thread, and Python's blocks need not. So there are two kinds:
//
// - A block that contains an `await` is kept off the thread, since other coroutines run while it is
//   open. A named one becomes a span. One that works for a frame puts that frame in a context
//   variable, which asyncio carries along; each slice in that context gets a frame scope of its
//   own.
// - Any other is on its thread's stack. If it ends before a block that began inside it, as with
//   generators, that block is ended too and begun again.
//
// The GIL guards all of this.
#pragma once

#include "python/record/scope.h"

namespace weft::python {

bool prepare_blocks();

/// False if an exception was raised.
bool enter_block(Scope& scope);
void exit_block(Scope& scope);

/// For a scope whose owner is being freed. Python 3.14 may raise a signal's exception just after
/// __enter__, and then never calls __exit__. This ends such a block, and says if there was one.
bool exit_abandoned_block(Scope& scope);

/// For the creation of a task: opens a frame scope if the context carries a frame that the
/// thread is not working for. Give the result to weft_scope_end.
weft_scope begin_carried_frame();

}  // namespace weft::python
