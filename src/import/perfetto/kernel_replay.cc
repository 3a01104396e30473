#include "import/perfetto/kernel_replay.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <string>

#include "base/parallel.h"

namespace weft::pftrace {
namespace {

using Kind = FtraceRecord::Kind;

constexpr std::array<std::string_view, 10> kSoftirqNames = {
    "HI", "TIMER", "NET_TX", "NET_RX", "BLOCK", "IRQ_POLL", "TASKLET", "SCHED", "HRTIMER", "RCU"};
/// In an event's flags: within a hard, soft or non-maskable interrupt.
constexpr uint8_t kInInterrupt = 0x08 | 0x10 | 0x40;
constexpr Timestamp kNoMore = Context::kAtEnd + 1;

}  // namespace

TaskStates::TaskStates(std::string_view release, TraceBuilder& builder)
    : builder_(builder),
      is_old_(!release.empty() && strverscmp(std::string(release).c_str(), "4.14") < 0) {}

StringId TaskStates::name_of(uint32_t bits) {
  StringId& name = names_[bits & 0xffff];
  if (!name) name = builder_.text(spell(bits & 0xffff));
  return name;
}

std::string_view TaskStates::spell(uint32_t bits) const {
  constexpr uint32_t kOldDead = 0x40;
  constexpr uint32_t kOldParked = 0x200;
  constexpr uint32_t kOldIdle = 0x402;
  if (bits == 0) return kRunnableState;
  if (is_old_) {
    if ((bits & kOldIdle) == kOldIdle) return "I";
    if ((bits & kOldParked) != 0) return "P";
    if ((bits & kOldDead) != 0) return "X";
  }
  const std::string_view letters = is_old_ ? "SDTtXZ" : "SDTtXZPI";
  const auto lowest = static_cast<size_t>(std::countr_zero(bits));
  return lowest < letters.size() ? letters.substr(lowest, 1) : kPreemptedState;
}

KernelReplay::KernelReplay(Context& context, FtraceQueue& queue, Threads& threads, Tracks& tracks,
                           Statistics& statistics, std::string_view kernel_release,
                           uint32_t first_cpu)
    : context_(context),
      queue_(queue),
      threads_(threads),
      tracks_(tracks),
      statistics_(statistics),
      states_(kernel_release, context.builder),
      scheduler_(context.builder) {
  next_.resize(2 * std::bit_ceil(queue.cpus().size()), {kNoMore, 0});
  for (auto& [number, queued] : queue.cpus()) {
    if (!std::ranges::is_sorted(queued.records, {}, &FtraceRecord::ts)) {
      std::ranges::stable_sort(queued.records, {}, &FtraceRecord::ts);
    }
    cpus_.push_back({.number = first_cpu + number, .queued = &queued});
    waiting_.push_back(&queued.records);
    schedule(waiting_.size() - 1);
  }
  foresee_births();
  threads_.begin_replay();
  if (next_[1].first == kNoMore) return;
  // A ring buffer keeps more of a quiet CPU's past than of a busy one's.
  const Timestamp first = next_[1].first;
  for (Cpu& cpu : cpus_) {
    const Timestamp since = cpu.queued->complete_since.value_or(first);
    if (since > first) add_gap(cpu, first, since, LossReason::kOverwritten);
  }
}

void KernelReplay::foresee_births() {
  const Kind birth = queue_.has(Kind::kNewTask) ? Kind::kNewTask : Kind::kFork;
  if (!queue_.has(birth)) return;
  for (const Cpu& cpu : cpus_) {
    for (const FtraceRecord& record : cpu.queued->records) {
      if (record.kind == birth) threads_.foresee_birth(record.subject, record.ts);
    }
  }
}

void KernelReplay::schedule(size_t place) {
  const std::deque<FtraceRecord>& records = *waiting_[place];
  size_t at = next_.size() / 2 + place;
  next_[at] = {records.empty() ? kNoMore : records.front().ts, place};
  while ((at /= 2) != 0) {
    next_[at] = next_[2 * at + static_cast<size_t>(next_[2 * at + 1].first < next_[2 * at].first)];
  }
}

bool KernelReplay::take_next(Timestamp until, std::vector<Step>& steps) {
  constexpr size_t kBatchSteps = 8192;
  steps.clear();
  while (next_[1].first <= until && steps.size() < kBatchSteps) {
    const size_t place = next_[1].second;
    std::deque<FtraceRecord>& records = *waiting_[place];
    const FtraceRecord record = records.front();
    records.pop_front();
    steps.push_back({record, &cpus_[place], records.empty() ? record.ts : records.front().ts});
    schedule(place);
  }
  return !steps.empty();
}

void KernelReplay::run_until(Timestamp ts) {
  // One core puts the CPUs' events in order, while another applies them.
  using Steps = std::vector<Step>;
  run_pipeline<Steps>([&](Steps& steps) { return take_next(ts, steps); }, [](Steps&) {},
                      [&](const Steps& steps) {
                        for (const Step& step : steps) apply(step);
                        latest_ = steps.back().record.ts;
                      });
}

void KernelReplay::apply(const Step& step) {
  Cpu& cpu = *step.cpu;
  const FtraceRecord& record = step.record;
  const Timestamp ts = record.ts;
  const auto subject = static_cast<uint32_t>(record.subject);
  const auto value = static_cast<int32_t>(record.value);
  switch (record.kind) {
    case Kind::kSwitch: return add_switch(cpu, record);
    case Kind::kWakeup:
      // It follows each waking, and may do so on another CPU than the waker's.
      if (!queue_.has(Kind::kWaking)) add_wake(cpu, record);
      return;
    case Kind::kWaking:
    case Kind::kWakeupNew: return add_wake(cpu, record);
    case Kind::kFork:
      if (!queue_.has(Kind::kNewTask)) add_birth(cpu, record);
      return;
    case Kind::kNewTask: return add_birth(cpu, record);
    case Kind::kRename:
      threads_.thread_at(ts, record.subject, record.name);
      return place_event(cpu, record);
    case Kind::kExit:
      if (const ThreadId thread = threads_.thread_at(ts, record.subject, record.name)) {
        context_.builder.at<&Thread::end_ts>(thread) = ts;
      }
      return;
    case Kind::kFree: return threads_.release(record.subject);
    case Kind::kIrqEntry:
    case Kind::kSoftEntry: return begin_interrupt(cpu, record);
    case Kind::kIrqExit: return end_interrupt(cpu.hard, record);
    case Kind::kSoftExit: return end_interrupt(cpu.soft, record);
    case Kind::kFrequency: return statistics_.add_frequency(ts, subject, record.value);
    case Kind::kIdle: return statistics_.add_idle_state(ts, subject, value);
    case Kind::kTemperature:
      return statistics_.add_temperature(
          ts, context_.builder[record.name].substr(0, limits::kKeyBytes), value / 1000.0);
    case Kind::kMarker:
      return add_marker(queue_.marker(record.value), ts, running_thread(cpu, record), context_,
                        threads_, tracks_);
    case Kind::kOther: return place_event(cpu, record);
    case Kind::kGap: return add_gap(cpu, ts, step.next_ts, static_cast<LossReason>(record.value));
  }
}

ThreadId KernelReplay::running_thread(const Cpu& cpu, const FtraceRecord& record) {
  return threads_.thread_at(record.ts, record.running < 0 ? cpu.running : record.running,
                            record.running_name);
}

void KernelReplay::add_switch(Cpu& cpu, const FtraceRecord& record) {
  const bool is_expected = record.running < 0 || record.running == cpu.running;
  if (record.running_name) running_thread(cpu, record);
  const SchedulerReplay::Holder next{threads_.thread_at(record.ts, record.subject, record.name),
                                     record.priority};
  scheduler_.add_switch(
      record.ts, cpu.number,
      {.end_state = is_expected ? states_.name_of(record.value) : StringId(), .next = next});
  cpu.running = record.subject;
}

void KernelReplay::add_wake(const Cpu& cpu, const FtraceRecord& record) {
  const ThreadId thread = threads_.thread_at(record.ts, record.subject, record.name);
  // Without switches, it would seem to stay runnable for ever.
  if (!thread || !queue_.has(Kind::kSwitch)) return;
  const int32_t waker = record.running < 0 ? cpu.running : record.running;
  const bool is_in_soft = cpu.soft && cpu.runs_soft == cpu.running;
  // Some writers give no flags, but no thread either.
  const bool is_interrupt = (record.flags & kInInterrupt) != 0 || cpu.hard || is_in_soft ||
                            (waker == 0 && cpu.running > 0);
  SchedulerReplay::Wake wake{thread};
  if (is_interrupt) {
    wake.source = WakeSource::kInterrupt;
  } else if (waker == 0) {
    wake.source = WakeSource::kIdle;
  } else if (waker > 0) {
    wake = {thread, WakeSource::kThread, running_thread(cpu, record)};
  }
  scheduler_.add_wake(record.ts, cpu.number, wake);
}

void KernelReplay::add_birth(const Cpu& cpu, const FtraceRecord& record) {
  using Child = Threads::Child;
  const Child kind = record.kind == Kind::kFork ? Child::kUnknown
                     : record.value != 0        ? Child::kThread
                                                : Child::kProcess;
  threads_.add_child(record.ts, record.subject, record.name, running_thread(cpu, record), kind);
  if (!queue_.has(Kind::kWakeupNew)) add_wake(cpu, record);
}

void KernelReplay::begin_interrupt(Cpu& cpu, const FtraceRecord& record) {
  const auto number = static_cast<uint32_t>(record.subject);
  Interrupt row{.ts = record.ts, .cpu = cpu.number, .number = number, .name = record.name};
  if (record.kind == Kind::kIrqEntry) {
    cpu.hard = row;
    return;
  }
  row.kind = InterruptKind::kSoft;
  if (number < kSoftirqNames.size()) row.name = context_.builder.text(kSoftirqNames[number]);
  cpu.soft = row;
  cpu.runs_soft = cpu.running;
}

void KernelReplay::end_interrupt(std::optional<Interrupt>& open, const FtraceRecord& record) {
  if (open && open->number == static_cast<uint32_t>(record.subject)) {
    open->dur = record.ts - open->ts;
    scheduler_.add_interrupt(*open);
  } else {
    context_.builder.count("interrupt_without_entry");
  }
  open.reset();
}

void KernelReplay::place_event(const Cpu& cpu, const FtraceRecord& record) {
  const Id<KernelEvent> row(record.value);
  context_.builder.at<&KernelEvent::cpu>(row) = cpu.number;
  context_.builder.at<&KernelEvent::utid>(row) = running_thread(cpu, record);
}

void KernelReplay::add_gap(Cpu& cpu, Timestamp from, Timestamp to, LossReason reason) {
  const bool is_loss = reason != LossReason::kUnknown;
  scheduler_.lose(from, cpu.number, is_loss ? to : from);
  cpu.running = FtraceRecord::kWhoeverRuns;
  cpu.hard = cpu.soft = std::nullopt;
  if (is_loss) cpu.losses.push_back({.ts = from, .dur = to - from, .reason = reason});
}

void KernelReplay::report_losses(Cpu& cpu) {
  const FtraceQueue::Cpu& queued = *cpu.queued;
  if (queued.overrun_after > queued.overrun_before) {
    // The kernel counts for the whole trace, and does not say when.
    if (cpu.losses.empty())
      cpu.losses.push_back({.ts = latest_, .reason = LossReason::kKernelOverrun});
    if (cpu.losses.size() == 1) {
      cpu.losses[0].events = static_cast<int64_t>(
          std::min<uint64_t>(queued.overrun_after - queued.overrun_before, UINT32_MAX));
    }
  }
  for (Loss loss : cpu.losses) {
    loss.source = context_.builder.text("kernel cpu " + std::to_string(cpu.number));
    loss.kernel_only = true;
    context_.add_loss(loss, loss.ts, loss.ts + loss.dur);
  }
}

void KernelReplay::finish() {
  run_until(Context::kAtEnd);
  // With no further switch, a thread keeps its CPU for as long as the recording went on.
  scheduler_.stop(context_.lacks_end() ? latest_ : context_.last());
  for (Cpu& cpu : cpus_) report_losses(cpu);
  if (queue_.has(Kind::kSwitch)) context_.add_metadata(kSchedulerScopeKey, "all");
}

}  // namespace weft::pftrace
