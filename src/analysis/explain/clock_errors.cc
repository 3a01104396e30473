#include "analysis/explain/clock_errors.h"

#include "trace/clock_uses.h"

namespace weft::explain {

ClockErrors::ClockErrors(const Trace& trace) : trace_(trace) {
  add_set({});
  std::map<StringId, ClockId> by_name;
  for (const ClockId id : trace.clocks.ids()) {
    ClockId& worst = by_name[trace.clocks[id].name];
    if (size_of(id) >= size_of(worst)) worst = id;
  }
  std::map<ProcessId, ClockSet> of_process;
  std::map<StringId, ClockSet> of_device;
  std::map<CpuId, ClockSet> of_cpu;
  ClockSet of_any_device;
  for (const ClockUse& use : clock_uses_of(trace)) {
    ClockSet& set = use.process  ? of_process[use.process]
                    : use.device ? of_device[use.device]
                    : use.cpu    ? of_cpu[use.cpu]
                                 : of_any_device;
    set.push_back(by_name.at(use.clock));
  }

  process_sets_.resize(trace.processes.size());
  for (const auto& [process, set] : of_process) process_sets_[process.index()] = add_set(set);
  if (!of_device.empty() || !of_any_device.empty() || !of_process.empty())
    place_tasks(of_device, of_any_device);
  if (!of_cpu.empty() || !of_process.empty()) place_kernel_events(of_cpu);
}

ClockErrors::SetId ClockErrors::add_set(ClockSet set) {
  std::ranges::sort(set);
  const auto [entry, is_new] = set_ids_.try_emplace(set, sets_.size());
  if (is_new) sets_.push_back(std::move(set));
  return entry->second;
}

void ClockErrors::place_tasks(const std::map<StringId, ClockSet>& of_device,
                              const ClockSet& of_any_device) {
  // Where any of many clocks may be a device's, the worst of them stands for all.
  const auto error_of = [this](ClockId clock) { return size_of(clock); };
  const ClockSet shared =
      of_any_device.empty() ? ClockSet() : ClockSet{std::ranges::max(of_any_device, {}, error_of)};
  std::map<StringId, SetId> device_sets;
  for (auto [device, set] : of_device) {
    set.insert(set.end(), shared.begin(), shared.end());
    device_sets[device] = add_set(std::move(set));
  }
  const SetId of_other_devices = add_set(shared);

  task_sets_.resize(trace_.tasks.size());
  for (const TaskRun run : trace_.task_runs.rows()) {
    if (!run.task_id) continue;
    const auto own = device_sets.find(run.device);
    const SetId set = own == device_sets.end() ? of_other_devices : own->second;
    SetId& known = task_sets_[run.task_id.index()];
    if (!known || size_of(between(set, SetId(0))) > size_of(between(known, SetId(0)))) known = set;
  }
  for (const TaskId id : trace_.tasks.ids()) {
    if (task_sets_[id.index()]) continue;
    const ProcessId process = trace_.tasks[id].upid;
    const SetId set = process ? process_sets_[process.index()] : SetId();
    task_sets_[id.index()] = set ? set : of_other_devices;
  }
}

/// A process that recorded nothing itself is on the clocks of the kernel's events.
void ClockErrors::place_kernel_events(const std::map<CpuId, ClockSet>& of_cpu) {
  std::map<CpuId, SetId> cpu_sets;
  for (const auto& [cpu, set] : of_cpu) cpu_sets[cpu] = add_set(set);
  kernel_sets_.resize(trace_.threads.size());
  for (const ThreadState row : trace_.thread_states.rows()) {
    if (!row.utid || !row.cpu) continue;
    const auto own = cpu_sets.find(row.cpu);
    SetId& known = kernel_sets_[row.utid.index()];
    if (own != cpu_sets.end()) known = own->second;
    if (!known) known = SetId(0);
  }

  for (const Thread thread : trace_.threads.rows()) {
    if (thread.kernel_only || !thread.upid || process_sets_[thread.upid.index()]) continue;
    process_sets_[thread.upid.index()] = SetId(0);
  }
}

ClockErrors::SetId ClockErrors::set_of(Lane lane) const {
  if (lane.task) return task_sets_.empty() ? SetId(0) : task_sets_[lane.task.index()];
  if (!lane.thread || kernel_sets_.empty()) return SetId(0);
  const Thread thread = trace_.threads[lane.thread];
  SetId set = thread.upid ? process_sets_[thread.upid.index()] : SetId();
  if (!set && thread.kernel_only) set = kernel_sets_[lane.thread.index()];
  return set ? set : SetId(0);
}

ClockErrors::Worst ClockErrors::between(SetId one, SetId other) const {
  if (one == other) return {};
  const auto worst_of = [&](SetId own, SetId not_in) {
    ClockId worst;
    for (const ClockId clock : sets_[own.index()]) {
      if (size_of(clock) > size_of(worst) &&
          !std::ranges::binary_search(sets_[not_in.index()], clock)) {
        worst = clock;
      }
    }
    return worst;
  };
  return {worst_of(one, other), worst_of(other, one)};
}

}  // namespace weft::explain
