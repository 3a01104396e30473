// Of nested functions that all hold a delay, chooses the one that tells a user most.
#pragma once

#include "analysis/explain/functions/profile.h"

namespace weft::explain {

struct Choice {
  /// One of the program's own. None if only its outermost is left, which holds every delay.
  CallsiteId own;
  /// What that called: a function of the C library, or else a helper.
  CallsiteId callee;
  /// The callee is a lock, the allocator, a system call or a wait, and so is the one to name.
  bool is_callee_telling = false;
};

/// `chain` has those of the calls in `stack` that hold the delay, innermost first.
Choice choose_function(const Index& index, const UsualCalls& usual,
                       std::span<const CallsiteId> chain, CallsiteId stack, bool is_wait);

}  // namespace weft::explain
