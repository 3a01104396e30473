#include "analysis/explain/functions/stacks.h"

#include "analysis/explain/functions/known_names.h"

namespace weft::explain {
namespace {

Timeline<StackSample> samples_by_thread(const Trace& trace, SampleKind kind) {
  return {trace.stack_samples, trace.stack_samples.empty() ? 0 : trace.threads.size(),
          [&](const StackSample& sample) -> size_t {
            return sample.kind == kind && sample.callsite_id ? sample.utid.index() : SIZE_MAX;
          }};
}

}  // namespace

Stacks::Stacks(const Trace& trace)
    : python(trace),
      on_cpu(samples_by_thread(trace, SampleKind::kCpu)),
      blocked(samples_by_thread(trace, SampleKind::kBlocked)),
      trace_(trace) {
  facts_.reserve(trace.callsites.size());
  for (const CallsiteId id : trace.callsites.ids()) {
    const Callsite row = trace.callsites[id];
    const Binary binary = row.binary_id ? trace.binaries[row.binary_id] : Binary();
    const std::string_view name = trace.strings[row.function];
    Facts facts = row.parent_id ? (*this)[row.parent_id] : Facts();
    if (binary.is_kernel) {
      facts.kernel_work = std::max(facts.kernel_work, kernel_work_in(name));
      if (!facts.system_call && !system_call_in(name).empty()) facts.system_call = id;
    } else if (!name.empty() || !facts.top ||
               trace.callsites[facts.top].binary_id != row.binary_id) {
      const bool is_runtime = python.has(id)
                                  ? !python.is_own(id)
                                  : python.innermost(id) || python.is_interpreter(id) ||
                                        is_runtime_binary(trace.strings[binary.path]) ||
                                        is_runtime_function(name, trace.strings[row.file]);
      facts = {.top = id, .own = is_runtime ? facts.own : id};
    }
    facts_.push_back(facts);
  }
}

CallsiteId Stacks::blocked_at(ThreadId thread, Timestamp ts) const {
  const SampleId id = blocked.at(thread.index(), ts).id;
  return id ? trace_.stack_samples[id].callsite_id : CallsiteId();
}

CallsiteId Stacks::blocked_in(const ThreadState& sleep) const {
  const auto begun = blocked.before(sleep.utid.index(), sleep.ts + sleep.dur);
  const bool is_there = !begun.empty() && blocked.end_of(begun.back()) > sleep.ts + sleep.dur / 2;
  return is_there ? trace_.stack_samples[begun.back()].callsite_id : CallsiteId();
}

bool Stacks::has_native_call(CallsiteId stack,
                             std::initializer_list<std::string_view> parts) const {
  for (CallsiteId call = top_of(stack); call && !python.has(call); call = caller_of(call)) {
    if (holds_any(name_of(call), parts)) return true;
  }
  return false;
}

FunctionId Stacks::function_of(CallsiteId call) const {
  if (python.has(call)) {
    return FunctionId(trace_.strings.size() + trace_.binaries.size() + 1 +
                      python.function_number(call));
  }
  const Callsite row = trace_.callsites[call];
  if (!name_of(call).empty()) return FunctionId(row.function.index());
  return FunctionId(trace_.strings.size() + (row.binary_id ? row.binary_id.index() + 1 : 0));
}

std::string_view Stacks::system_call_of(CallsiteId stack) const {
  return stack ? system_call_in(name_of((*this)[stack].system_call)) : "";
}

}  // namespace weft::explain
