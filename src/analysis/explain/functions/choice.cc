#include "analysis/explain/functions/choice.h"

#include "analysis/explain/functions/known_names.h"

namespace weft::explain {
namespace {

/// Whether `call` only serves `caller`, though both are in about the same stacks: it tells the
/// time, or it is inlined into what typical frames do not run.
bool is_mere_part(const Index& index, const UsualCalls& usual, CallsiteId call, CallsiteId caller,
                  bool reads_clock) {
  const Stacks& stacks = index.stacks;
  const FunctionId outer = stacks.function_of(caller);
  const bool is_inlined = index.trace.callsites[call].inlined;
  const bool is_timer = is_timing(stacks.name_of(call));
  if (usual.is_absent(outer)) return is_inlined || is_timer;
  return reads_clock && (is_inlined || is_timer) &&
         usual.count(outer).first <= usual.count(stacks.function_of(call)).first;
}

/// `own` are the program's own calls, innermost first. A helper of many gives way to the caller
/// that frames are in least, which says more.
CallsiteId choose_own(const Index& index, const UsualCalls& usual, std::span<const CallsiteId> own,
                      bool reads_clock) {
  const Stacks& stacks = index.stacks;
  if (stacks.name_of(own.front()).empty()) return own.front();
  const auto is_named = [&](CallsiteId call) { return !stacks.name_of(call).empty(); };
  auto named = own | std::views::filter(is_named);
  const auto count_of = [&](CallsiteId call) { return usual.count(stacks.function_of(call)); };
  auto chosen = std::ranges::min_element(named, {}, count_of).base();
  const auto is_outermost = [&](CallsiteId call) {
    return !stacks.innermost_own(stacks.caller_of(call));
  };
  while (chosen + 1 != own.end() && is_named(chosen[1]) && !is_outermost(chosen[1]) &&
         is_mere_part(index, usual, chosen[0], chosen[1], reads_clock))
    ++chosen;
  return *chosen;
}

/// Of the `callees` of a Python function, the outermost that means something to its author: a
/// library's function, or failing that, one of the interpreter's.
CallsiteId choose_python_callee(const Stacks& stacks, std::span<const CallsiteId> callees) {
  CallsiteId built_in;
  for (const CallsiteId call : std::views::reverse(callees)) {
    const std::string_view name = stacks.name_of(call);
    if (name.empty() || stacks.python.is_anonymous(call) || name.starts_with("weft::")) continue;
    if (stacks.python.has(call)) return call;
    if (!stacks.python.is_interpreter(call) && !is_internal(name))
      return built_in ? built_in : call;
    if (!built_in && stacks.python.is_interpreter(call) && !is_interpreter_plumbing(name))
      built_in = call;
  }
  return built_in;
}

}  // namespace

Choice choose_function(const Index& index, const UsualCalls& usual,
                       std::span<const CallsiteId> chain, CallsiteId stack, bool is_wait) {
  const Stacks& stacks = index.stacks;
  std::vector<CallsiteId> own;
  bool reads_clock = false;
  for (const CallsiteId call : chain) {
    if (!stacks.is_runtime(call)) own.push_back(call);
    reads_clock |= own.empty() && !is_wait && is_timing(stacks.name_of(call));
  }
  // A thread may run nothing but the standard library, as one that writes a log does.
  if (const auto python =
          std::ranges::find_if(chain, [&](CallsiteId call) { return stacks.python.has(call); });
      python != chain.end() && !stacks.innermost_own(stack))
    return {*python, choose_python_callee(stacks, {chain.begin(), python})};
  // That the outermost function took longer is news only if it did the work itself.
  if (own.empty() || (own.front() != stacks.innermost_own(stack) &&
                      !stacks.innermost_own(stacks.caller_of(own.front()))))
    return {};

  Choice choice{.own = choose_own(index, usual, own, reads_clock)};
  const std::span callees(chain.begin(), std::ranges::find(chain, choice.own));
  if (stacks.python.has(choice.own)) return {choice.own, choose_python_callee(stacks, callees)};
  const bool is_in_system_call =
      stacks.kernel_work_of(stack) == KernelWork::kSystemCall && !reads_clock;
  for (const CallsiteId call : std::views::reverse(callees)) {
    const std::string_view name = stacks.name_of(call);
    if (name.empty() || (stacks.is_runtime(call) && is_internal(name))) continue;
    if (stacks.is_runtime(call) && (is_wait || is_in_system_call || is_lock_or_allocator(name)))
      return {choice.own, call, true};
    if (!choice.callee) choice.callee = call;
  }
  return choice;
}

}  // namespace weft::explain
