#include "export/perfetto/ftrace.h"

namespace weft::perfetto {
namespace {

using proto::FtraceEvent;
using proto::FtraceEventBundle;
using proto::Message;

constexpr size_t kBundleBytes = 32 * kKiB;
/// Perfetto rejects a trace with more.
constexpr uint32_t kMaxCpus = 1024;

/// As kernels have it since 4.14.
int64_t bits_of(std::string_view state) {
  if (state == kPreemptedState) return 0x100;
  const size_t bit = state.size() == 1 ? std::string_view("SDTtXZPI").find(state) : SIZE_MAX;
  return bit == SIZE_MAX ? 0 : int64_t{1} << bit;
}

}  // namespace

template <typename Fill>
[[gnu::flatten]] void FtraceWriter::add_event(Timestamp ts, uint32_t cpu, int32_t tid, Fill fill) {
  if (cpu >= kMaxCpus) return;
  if (cpu >= bundles_.size()) bundles_.resize(cpu + 1);
  Bytes& bytes = bundles_[cpu];
  {
    Message<FtraceEventBundle> bundle(bytes);
    Event event(bundle, FtraceEventBundle::kEvent);
    event.add_uint64(FtraceEvent::kTimestamp, packets_.absolute(ts));
    event.add_int32(FtraceEvent::kPid, tid);
    fill(event);
  }
  if (bytes.size() >= kBundleBytes) write_bundle(cpu, bytes);
}

void FtraceWriter::add_switch(Timestamp ts, uint32_t cpu, const Task& previous,
                              std::string_view end_state, const Task& next) {
  using proto::SchedSwitch;
  add_event(ts, cpu, previous.tid, [&](Event& event) {
    Message<SchedSwitch> change(event, FtraceEvent::kSchedSwitch);
    add_string(change, SchedSwitch::kPrevComm, previous.name);
    change.add_int32(SchedSwitch::kPrevPid, previous.tid);
    change.add_int32(SchedSwitch::kPrevPrio, previous.priority);
    change.add_int64(SchedSwitch::kPrevState, bits_of(end_state));
    add_string(change, SchedSwitch::kNextComm, next.name);
    change.add_int32(SchedSwitch::kNextPid, next.tid);
    change.add_int32(SchedSwitch::kNextPrio, next.priority);
  });
}

// No flags tell of an interrupt: Perfetto ignores them here, and its version 47 trips over them.
void FtraceWriter::add_wake(const ThreadState& runnable, int32_t waker, const Task& woken) {
  using proto::SchedWaking;
  add_event(runnable.ts, runnable.waker_cpu.index(), waker, [&](Event& event) {
    Message<SchedWaking> waking(event, FtraceEvent::kSchedWaking);
    add_string(waking, SchedWaking::kComm, woken.name);
    waking.add_int32(SchedWaking::kPid, woken.tid);
    if (runnable.cpu) waking.add_uint32(SchedWaking::kTargetCpu, runnable.cpu.index());
  });
}

void FtraceWriter::add_interrupt(const Interrupt& interrupt) {
  using proto::Irq;
  constexpr int32_t kHandled = 1;
  const bool is_hard = interrupt.kind == InterruptKind::kHard;
  add_event(interrupt.ts, interrupt.cpu, 0, [&](Event& event) {
    Message<Irq> entry(event, is_hard ? FtraceEvent::kIrqHandlerEntry : FtraceEvent::kSoftirqEntry);
    entry.add_uint32(Irq::kNumber, interrupt.number);
    if (is_hard) add_string(entry, Irq::kNameOrResult, trace_.strings[interrupt.name]);
  });
  add_event(interrupt.ts + interrupt.dur, interrupt.cpu, 0, [&](Event& event) {
    Message<Irq> exit(event, is_hard ? FtraceEvent::kIrqHandlerExit : FtraceEvent::kSoftirqExit);
    exit.add_uint32(Irq::kNumber, interrupt.number);
    if (is_hard) exit.add_int32(Irq::kNameOrResult, kHandled);
  });
}

void FtraceWriter::add_cpu_state(FtraceEvent kind, Timestamp ts, uint32_t cpu, uint32_t state) {
  add_event(ts, cpu, 0, [&](Event& event) {
    Message<proto::CpuState> change(event, kind);
    change.add_uint32(proto::CpuState::kState, state);
    change.add_uint32(proto::CpuState::kCpuId, cpu);
  });
}

void FtraceWriter::add_generic(const KernelEvent& row, int32_t tid) {
  using proto::GenericEvent;
  using proto::GenericField;
  add_event(row.ts, row.cpu, tid, [&](Event& event) {
    Message<GenericEvent> generic(event, FtraceEvent::kGeneric);
    add_string(generic, GenericEvent::kName, trace_.strings[row.name]);
    for (const Arg arg : args_[row.arg_set_id]) {
      Message<GenericField> field(generic, GenericEvent::kField);
      add_string(field, GenericField::kName, trace_.strings[arg.key]);
      if (const auto* number = std::get_if<int64_t>(&arg.value)) {
        field.add_int64(GenericField::kIntValue, *number);
      } else if (const auto* text = std::get_if<StringId>(&arg.value)) {
        add_string(field, GenericField::kStringValue, trace_.strings[*text]);
      }
    }
  });
}

void FtraceWriter::write_bundle(uint32_t cpu, Bytes& bundle) {
  Message<FtraceEventBundle>(bundle).add_uint32(FtraceEventBundle::kCpu, cpu);
  auto packet = packets_.packet();
  add_string(packet, proto::TracePacket::kFtraceEvents, bundle.view());
  bundle.clear();
}

void FtraceWriter::finish() {
  for (uint32_t cpu = 0; cpu < bundles_.size(); ++cpu) {
    if (!bundles_[cpu].empty()) write_bundle(cpu, bundles_[cpu]);
  }
}

}  // namespace weft::perfetto
