// Call stacks, as people read them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "trace/trace.h"

namespace weft {

/// The last component of its path. Empty for none.
std::string_view file_name_of(const Trace& trace, BinaryId binary);

bool is_in_kernel(const Trace& trace, CallsiteId id);

/// Its function. Without a name, its binary stands in, as in "[libfoo.so]", or else "[unknown]".
std::string label_of(const Trace& trace, const Callsite& callsite);

/// `innermost`, and then its callers.
std::vector<CallsiteId> stack_of(const Trace& trace, CallsiteId innermost);

/// "rebuild ← plan ← main", with at most `count` functions.
std::string format_stack(const Trace& trace, CallsiteId innermost, uint64_t count = UINT64_MAX);

/// One sentence with the remedy, if a subject's own code was sampled often and has no names.
/// Otherwise empty.
std::string advise_on_names(const Trace& trace);

}  // namespace weft
