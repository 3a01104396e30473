#pragma once

#include "adapters/preload/loader.h"

namespace weft::preload {

using IsWanted = bool (*)(const char* name);
/// What to call in place of `function`, which may be that same function.
using StandIn = void* (*)(const char* name, void* function);

/// Replaces the wanted functions that `object` takes from other libraries. One that the loader
/// does not find stays as it is. Returns whether the object refers to any.
bool replace_imports(const Object& object, IsWanted is_wanted, StandIn stand_in);

/// What the object itself exports as `name`, or null. It asks nothing of the loader, so it is cheap
/// enough to ask of every object.
void* definition_in(const Object& object, const char* name);

}  // namespace weft::preload
