// A trace's call stacks, arranged for questions about where a thread was.
#pragma once

#include <initializer_list>
#include <vector>

#include "analysis/explain/functions/python_code.h"
#include "trace/query/timeline.h"
#include "trace/trace.h"

namespace weft::explain {

/// What the kernel was doing for the thread. Of two that both hold, the later counts.
enum class KernelWork : uint8_t { kNone, kSystemCall, kPageFault, kReclaim };

/// The same for all callsites in functions of one name, or in the nameless code of one binary.
/// Python's functions differ by their files too.
using FunctionId = Id<struct FunctionTag>;

/// Any number of threads may ask at once.
class Stacks {
 public:
  explicit Stacks(const Trace& trace);

  bool empty() const { return trace_.stack_samples.empty() && trace_.callsites.empty(); }

  /// Where the thread was blocked just before `ts`, if the trace has that.
  CallsiteId blocked_at(ThreadId thread, Timestamp ts) const;
  /// The same for any moment of a sleep. Without root, a stack is found some time into it.
  CallsiteId blocked_in(const ThreadState& sleep) const;
  /// Whether the trace has any stack of it.
  bool has_seen(ThreadId thread) const {
    return !on_cpu.all(thread.index()).empty() || !blocked.all(thread.index()).empty();
  }

  /// A stack's innermost call outside the kernel, and the call before one. Nameless code counts as
  /// part of the function of the same binary that called it.
  CallsiteId top_of(CallsiteId stack) const { return stack ? (*this)[stack].top : stack; }
  CallsiteId caller_of(CallsiteId call) const { return top_of(trace_.callsites[call].parent_id); }
  /// Calls `visit` with each of those, innermost first.
  void for_each_call(CallsiteId stack, auto visit) const {
    CallsiteId call = top_of(stack);
    for (size_t depth = 0; call && depth < kDeepest; ++depth, call = caller_of(call)) visit(call);
  }

  FunctionId function_of(CallsiteId call) const;
  /// Empty if it has none.
  std::string_view name_of(CallsiteId call) const {
    return call ? trace_.strings[trace_.callsites[call].function] : "";
  }
  /// Whether a native call within the stack's innermost Python call has one of these in its name.
  bool has_native_call(CallsiteId stack, std::initializer_list<std::string_view> parts) const;
  /// Whether it is in the C or C++ library, which is seldom where a program is mended. So are
  /// Python's interpreter and libraries, and all native code that Python calls.
  bool is_runtime(CallsiteId call) const { return (*this)[call].own != call; }
  /// A stack's innermost call that is not.
  CallsiteId innermost_own(CallsiteId stack) const { return stack ? (*this)[stack].own : stack; }

  KernelWork kernel_work_of(CallsiteId stack) const { return (*this)[stack].kernel_work; }
  /// "write"; empty if it is in none, or the stack has no kernel frames.
  std::string_view system_call_of(CallsiteId stack) const;

  PythonCode python;
  /// By thread.
  Timeline<StackSample> on_cpu;
  Timeline<StackSample> blocked;

 private:
  /// Callers beyond so many are left out, which keeps the work linear.
  static constexpr size_t kDeepest = 256;

  struct Facts {
    CallsiteId top;
    CallsiteId own;
    CallsiteId system_call;
    KernelWork kernel_work{};
  };

  const Facts& operator[](CallsiteId id) const { return facts_[id.index()]; }

  const Trace& trace_;
  std::vector<Facts> facts_;
};

}  // namespace weft::explain
