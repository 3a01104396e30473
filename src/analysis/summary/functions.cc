#include <algorithm>
#include <map>

#include "analysis/summary/summary.h"
#include "trace/query/python.h"

namespace weft {
namespace {

/// Of the samples on a CPU whose stacks end at one callsite.
struct SampledTime {
  uint64_t samples = 0;
  Duration time = 0;
};

/// Time in Python's interpreter is that of the Python function which it was running.
std::vector<SampledTime> time_by_callsite(const Trace& trace) {
  const std::vector<CallsiteId> python_calls = find_python_calls(trace);
  std::vector<SampledTime> times(trace.callsites.size());
  for (const StackSample sample : trace.stack_samples.rows()) {
    if (sample.kind != SampleKind::kCpu || !sample.callsite_id) continue;
    const CallsiteId python = python_calls[sample.callsite_id.index()];
    const bool is_interpreted =
        python && is_interpreter(trace, trace.callsites[sample.callsite_id].binary_id);
    SampledTime& own = times[(is_interpreted ? python : sample.callsite_id).index()];
    ++own.samples;
    own.time = saturating_add(own.time, sample.period_ns.value_or(0));
  }
  return times;
}

/// By callsite: the position of its function in `functions`, which it fills.
std::vector<size_t> list_functions(const Trace& trace, std::vector<FunctionSummary>& functions) {
  std::map<std::pair<std::string_view, std::string_view>, size_t> positions;
  std::vector<size_t> function_of;
  function_of.reserve(trace.callsites.size());
  for (const CallsiteId id : trace.callsites.ids()) {
    const Callsite site = trace.callsites[id];
    const std::string_view binary =
        site.binary_id ? trace.strings[trace.binaries[site.binary_id].path] : "";
    // Nothing tells which addresses without a name are of one function.
    const std::string_view name = trace.strings[site.function];
    const auto [entry, is_new] = positions.try_emplace({name, binary}, functions.size());
    if (is_new) functions.push_back({name, binary});
    function_of.push_back(entry->second);
  }
  return function_of;
}

/// A function that is in a stack twice gets its time once, at the outermost place.
void add_totals(const Trace& trace, const std::vector<SampledTime>& own,
                const std::vector<size_t>& function_of, std::vector<FunctionSummary>& functions) {
  std::vector<Duration> below(own.size());
  std::vector<std::vector<size_t>> callees(own.size());
  // A callsite, and whether the walk is leaving it.
  std::vector<std::pair<size_t, bool>> pending;
  for (size_t site = own.size(); site-- > 0;) {
    below[site] = saturating_add(below[site], own[site].time);
    const CallsiteId caller = trace.callsites[CallsiteId(site)].parent_id;
    if (caller && caller.index() < site) {
      below[caller.index()] = saturating_add(below[caller.index()], below[site]);
      callees[caller.index()].push_back(site);
    } else {
      pending.emplace_back(site, false);
    }
  }
  std::vector<size_t> depths(functions.size());
  while (!pending.empty()) {
    const auto [site, is_leaving] = pending.back();
    pending.pop_back();
    const size_t function = function_of[site];
    if (is_leaving) {
      --depths[function];
      continue;
    }
    if (depths[function]++ == 0)
      functions[function].total = saturating_add(functions[function].total, below[site]);
    pending.emplace_back(site, true);
    for (const size_t callee : callees[site]) pending.emplace_back(callee, false);
  }
}

}  // namespace

std::vector<FunctionSummary> summarise_functions(const Trace& trace) {
  const std::vector<SampledTime> own = time_by_callsite(trace);
  std::vector<FunctionSummary> functions;
  const std::vector<size_t> function_of = list_functions(trace, functions);
  for (size_t site = 0; site < own.size(); ++site) {
    FunctionSummary& function = functions[function_of[site]];
    function.samples += own[site].samples;
    function.self = saturating_add(function.self, own[site].time);
  }
  add_totals(trace, own, function_of, functions);
  std::erase_if(functions,
                [](const FunctionSummary& one) { return one.samples == 0 && one.total == 0; });
  std::ranges::stable_sort(functions, std::greater(), [](const FunctionSummary& one) {
    return std::tuple(one.self, one.samples, one.total);
  });
  return functions;
}

}  // namespace weft
