#include "trace/query/subjects.h"

#include "trace/machine_facts.h"

namespace weft {

std::vector<bool> find_subjects(const Trace& trace) {
  std::vector<std::vector<ProcessId>> children(trace.processes.size());
  for (const ProcessId id : trace.processes.ids()) {
    if (const ProcessId parent = trace.processes[id].parent_upid)
      children[parent.index()].push_back(id);
  }
  std::vector<bool> tracers(trace.processes.size());
  std::vector<ProcessId> pending;
  for (const Metadata fact : trace.metadata.rows()) {
    if (!fact.upid) continue;
    const std::string_view key = trace.strings[fact.name];
    if (key == machine_facts::kAttachedKey || key == kSubjectKey) pending.push_back(fact.upid);
    if (key != machine_facts::kTracerKey) continue;
    tracers[fact.upid.index()] = true;
    std::ranges::copy(children[fact.upid.index()], std::back_inserter(pending));
  }
  std::vector<bool> subjects(trace.processes.size());
  while (!pending.empty()) {
    const size_t process = pending.back().index();
    pending.pop_back();
    if (subjects[process] || tracers[process]) continue;
    subjects[process] = true;
    std::ranges::copy(children[process], std::back_inserter(pending));
  }
  return subjects;
}

}  // namespace weft
