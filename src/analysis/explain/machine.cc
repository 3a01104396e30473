#include "analysis/explain/machine.h"

#include "analysis/explain/index.h"
#include "trace/machine_facts.h"

namespace weft::explain {
namespace {

std::vector<bool> find_tracer_threads(const Trace& trace) {
  std::vector<bool> processes(trace.processes.size());
  for (const Metadata fact : trace.metadata.rows()) {
    if (fact.upid && trace.strings[fact.name] == machine_facts::kTracerKey)
      processes[fact.upid.index()] = true;
  }
  std::vector<bool> threads;
  for (const ProcessId process : trace.threads.column<&Thread::upid>())
    threads.push_back(process && processes[process.index()]);
  return threads;
}

}  // namespace

Machine::Machine(const Index& index)
    : tracer_slice(index.trace.strings.find(machine_facts::kTracerSlice)),
      tracer_threads_(find_tracer_threads(index.trace)) {
  if (index.sched.empty()) return;
  const MachineCounters counters(index.trace);
  cores = Cores(index, counters);
  quotas = Quotas(index, counters);
  stalls = CpuStalls(index, counters);
  is_virtual = !counters.tracks(machine_facts::kLoadCategory, machine_facts::kSteal).empty();
}

}  // namespace weft::explain
