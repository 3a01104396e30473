// Which of a trace's Python calls are the user's own code.
#pragma once

#include <vector>

#include "trace/trace.h"

namespace weft::explain {

/// Any number of threads may ask at once.
class PythonCode {
 public:
  explicit PythonCode(const Trace& trace);

  /// A stack's innermost Python call, if it has one.
  CallsiteId innermost(CallsiteId stack) const { return stack ? innermost_[stack.index()] : stack; }
  bool has(CallsiteId call) const { return call && innermost(call) == call; }
  /// Whether it is native code of the interpreter.
  bool is_interpreter(CallsiteId call) const;

  /// Whether it is a lambda or a comprehension.
  bool is_anonymous(CallsiteId call) const;

  /// Whether the thread was running Python, but the recorder came too late to read its calls.
  bool is_unread(CallsiteId stack) const {
    return !calls_.empty() && calls_[stack.index()].is_unread;
  }

  // These are for the calls that it has.
  /// False for the standard library and installed packages, unless the service is such a package,
  /// and for a lambda or a comprehension, which counts as part of the function around it.
  bool is_own(CallsiteId call) const { return calls_[call.index()].is_own; }
  /// "numpy" or "json": the package, or the part of the standard library. Empty for other code.
  std::string_view library_of(CallsiteId call) const;
  /// The same for calls of one name in one file, counting from 0.
  uint32_t function_number(CallsiteId call) const { return calls_[call.index()].function; }

 private:
  struct Call {
    uint32_t function = 0;
    bool is_own = false;
    bool is_unread = false;
  };

  const Trace& trace_;
  std::vector<CallsiteId> innermost_;
  std::vector<Call> calls_;
};

}  // namespace weft::explain
