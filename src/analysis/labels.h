// What the reports for people have in common.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/units.h"

namespace weft {

/// A name from a trace, fit for one line of a terminal.
std::string label(std::string_view name);

/// A line for the end of a list that was cut short, if it was.
std::string note_the_rest(size_t items, size_t shown);

}  // namespace weft
