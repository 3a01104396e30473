#pragma once

#include "trace/stack_rows.h"

namespace weft::explain {

/// The function with most of a cause's excess, or why none is named.
struct FunctionFinding {
  enum class Verdict : uint8_t {
    kNone,  // there are no stacks, or no excess
    kNamed,
    kTooFewSamples,
    kSpread,
  };

  Verdict verdict{};
  /// No typical frame was seen in it, though enough of them were sampled.
  bool is_new = false;
  /// It is the Python function that waited for the cause, which lies in another process.
  bool is_caller = false;
  /// How many the piece had.
  uint32_t samples = 0;
  /// The function, with its callers.
  CallsiteId call;
  /// The innermost that it calls which has most of the excess too, if there is one.
  CallsiteId callee;
  /// A whole stack through it.
  CallsiteId example;
  /// Of a caller: the function that the other process was in, if one stands out.
  CallsiteId remote_call;
  Duration excess = 0;
  Duration typical = 0;
};

}  // namespace weft::explain
