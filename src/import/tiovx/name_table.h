// An export has no header. The table of names that it begins with is all there is to know it by.
#pragma once

#include <cstddef>
#include <string_view>

#include "import/tiovx/faults.h"
#include "import/tiovx/log.h"

namespace weft::tiovx {

constexpr size_t kNameEntryBytes = 80;
constexpr size_t kNameTableBytes = 128 * kNameEntryBytes;

/// Whether `bytes` begin with a table, or with a telling part of one that is cut short.
bool begins_with_name_table(std::string_view bytes, size_t damaged_entries_allowed);

Names read_name_table(std::string_view bytes, const Place& place, Faults& faults);

}  // namespace weft::tiovx
