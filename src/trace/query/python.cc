#include "trace/query/python.h"

#include <algorithm>

#include "trace/query/callsites.h"
#include "trace/query/subjects.h"

namespace weft {
namespace {

/// In `metadata`, of a process.
constexpr std::string_view kPythonVersionKey = "python";

/// "python", "python3.11", "libpython3.12.so.1.0"
bool is_name_of_python(std::string_view name) {
  constexpr std::string_view kPython = "python";
  if (name.starts_with("lib")) name.remove_prefix(3);
  return name == kPython || (name.starts_with(kPython) && name[kPython.size()] == '3');
}

}  // namespace

bool is_python_call(const Trace& trace, const Callsite& callsite) {
  return !callsite.address && callsite.file && callsite.binary_id &&
         trace.binaries[callsite.binary_id].path == callsite.file;
}

bool is_interpreter(const Trace& trace, BinaryId binary) {
  const std::string_view name = file_name_of(trace, binary);
  return is_name_of_python(name) && !name.ends_with(".py");
}

std::vector<CallsiteId> find_python_calls(const Trace& trace) {
  std::vector<CallsiteId> calls(trace.callsites.size());
  for (const CallsiteId id : trace.callsites.ids()) {
    const Callsite callsite = trace.callsites[id];
    if (is_python_call(trace, callsite)) {
      calls[id.index()] = id;
    } else if (callsite.parent_id) {
      calls[id.index()] = calls[callsite.parent_id.index()];
    }
  }
  return calls;
}

std::vector<bool> find_python_processes(const Trace& trace) {
  std::vector<bool> found;
  found.reserve(trace.processes.size());
  for (const StringId name : trace.processes.column<&Process::name>())
    found.push_back(is_name_of_python(trace.strings[name]));
  for (const Metadata fact : trace.metadata.rows()) {
    if (fact.upid && trace.strings[fact.name] == kPythonVersionKey) found[fact.upid.index()] = true;
  }
  const std::vector<CallsiteId> calls = find_python_calls(trace);
  for (const StackSample sample : trace.stack_samples.rows()) {
    if (!sample.utid || !sample.callsite_id || !calls[sample.callsite_id.index()]) continue;
    if (const ProcessId process = trace.threads[sample.utid].upid) found[process.index()] = true;
  }
  return found;
}

std::string_view advise_on_python_frames(const Trace& trace) {
  if (!trace.frames.empty()) return {};
  const std::vector<bool> runs_python = find_python_processes(trace);
  if (std::ranges::count(runs_python, true) == 0) return {};
  // Without a subject, the kernel's events bring in the whole machine's programs.
  const ProcessId subject = find_main_subject(trace);
  if (subject ? !runs_python[subject.index()] : !trace.sched.empty()) return {};
  return "weft record --per FUNCTION makes a frame of each call, and the Python package weft marks "
         "others";
}

}  // namespace weft
