#include "capture/system/kernel_writer.h"

#include <algorithm>
#include <array>

namespace weft {

using namespace format;

namespace {

/// The descriptions of an event's threads, and the small records that come with it.
constexpr size_t kWordsAroundEvent = 96;

bool is_real(uint32_t tid) { return tid != kIdleThread && tid < kInterruptContext; }

}  // namespace

KernelWriter::KernelWriter(const SystemContext& context, SystemScope scope, Timestamp start)
    : chunks_(context.open_stream(), scope, start),
      threads_(context),
      count_overrun_(context.count_overrun) {
  if (WakeUpWatch::is_wanted(context)) watch_.emplace(context, threads_);
}

void KernelWriter::make_room() {
  chunks_.make_room(kWordsAroundEvent);
  if (chunks_.used_words() != 0) return;
  // With hundreds of CPUs, the rest are told of at their first events.
  const auto has_room = [&] { return chunks_.used_words() < ChunkWriter::kCapacityWords / 2; };
  for (uint32_t cpu = 0; cpu < cpus_.size() && has_room(); ++cpu) {
    if (cpus_[cpu].overrun.end > chunks_.time()) write_overrun(cpu);
  }
  for (uint32_t cpu = 0; cpu < cpus_.size() && has_room(); ++cpu) write_running(cpu);
}

void KernelWriter::begin_event(uint32_t cpu, Timestamp time) {
  if (cpu >= cpus_.size()) cpus_.resize(cpu + 1);
  cpu_ = cpu;
  // First, so that a new chunk's context has the time of its begin.
  make_room();
  chunks_.advance_to(time);
  if (cpus_[cpu].told_in != chunks_.sequence()) write_running(cpu);
}

void KernelWriter::describe(uint32_t tid) {
  if (!is_real(tid)) return;
  ThreadTable::Thread& thread = threads_[tid];
  if (thread.described_in == chunks_.sequence()) return;
  thread.described_in = chunks_.sequence();
  Draft note(RecordType::kThreadInfo);
  note.payload()
      .word(tid)
      .word(thread.pid)
      .word(static_cast<Word>(thread.process_start.ns()))
      .text(thread.name.data())
      .text(thread.process_name.data());
  thread.add_origin(note.payload());
  chunks_.add(note);
}

void KernelWriter::name_thread(uint32_t tid, const ThreadName& name) {
  if (!is_real(tid)) return;
  ThreadTable::Thread& thread = threads_[tid];
  if (thread.name == name) return;
  thread.name = name;
  if (tid == thread.pid) thread.process_name = name;
  thread.described_in = ThreadTable::kNoChunk;
  describe(tid);
}

void KernelWriter::write_running(uint32_t cpu) {
  Cpu& state = cpus_[cpu];
  state.told_in = chunks_.sequence();
  if (state.running == kUnknownThread) return;
  describe(state.running);
  write(RecordType::kRunning, cpu, Switch{state.running, state.priority});
}

void KernelWriter::found_running(uint32_t tid) {
  Cpu& cpu = cpus_[cpu_];
  if (cpu.running == tid) return;
  cpu.running = tid;
  cpu.priority = kUnknownPriority;
  write_running(cpu_);
}

void KernelWriter::charge(uint32_t tid, uint64_t ns) {
  if (is_real(tid)) threads_[tid].charged_ns += ns;
}

void KernelWriter::add_switch(char state, uint32_t next, int16_t priority) {
  Cpu& cpu = cpus_[cpu_];
  const Word charged_ns = is_real(cpu.running) ? threads_[cpu.running].charged_ns : 0;
  if (watch_) {
    if (is_real(cpu.running)) watch_->leave_cpu(chunks_.time(), cpu.running, state);
    if (is_real(next)) watch_->take_cpu(chunks_.time(), next, priority);
  }
  if (is_dead(state)) threads_.remove(cpu.running);
  describe(next);
  if (is_real(next)) threads_[next].charged_ns = 0;
  cpu.running = next;
  cpu.priority = priority;

  const std::array payload = {std::bit_cast<Word>(Switch{next, priority, state}), charged_ns};
  chunks_.add(RecordType::kSwitch, static_cast<uint16_t>(cpu_),
              std::span(payload).first(charged_ns != 0 ? 2 : 1));
}

void KernelWriter::add_wake(uint32_t tid, uint32_t waker) {
  describe(tid);
  describe(waker);
  if (watch_ && is_real(tid)) watch_->wake(chunks_.time(), tid, is_real(waker) ? waker : 0);
  write(RecordType::kWake, cpu_, ThreadPair{tid, waker});
}

void KernelWriter::add_fork(uint32_t tid, uint32_t parent, bool is_process) {
  describe(parent);
  threads_.add_child(tid, parent, is_process, chunks_.time());
  write(RecordType::kFork, cpu_, ThreadPair{tid, parent});
  describe(tid);
}

void KernelWriter::add_exit(uint32_t tid) {
  describe(tid);
  write(RecordType::kExit, cpu_, Word{tid});
}

void KernelWriter::add(Draft& draft, uint32_t tid) {
  describe(tid);
  chunks_.add(draft);
}

void KernelWriter::add_interrupt(uint16_t name, Duration duration) {
  const auto duration_ns = static_cast<uint32_t>(std::clamp<Duration>(duration, 0, UINT32_MAX));
  write(RecordType::kInterruptEnd, cpu_, InterruptEnd{name, duration_ns});
}

void KernelWriter::add_counter(uint16_t name, int64_t value) {
  write(RecordType::kCounter, name, value);
}

void KernelWriter::write_overrun(uint32_t cpu) {
  const Overrun& overrun = cpus_[cpu].overrun;
  chunks_.add(RecordType::kOverrun, static_cast<uint16_t>(cpu),
              std::array{static_cast<Word>(overrun.begin.ns()), static_cast<Word>(overrun.end.ns()),
                         overrun.events});
}

void KernelWriter::add_overrun(uint32_t cpu, Timestamp end, uint64_t events) {
  begin_event(cpu, chunks_.time());
  const Overrun overrun{chunks_.time(), std::max(end, chunks_.time()), events};
  cpus_[cpu] = {.overrun = overrun};
  if (watch_) watch_->lose_sight(overrun.end);
  write_overrun(cpu);
  count_overrun_(cpu, events, overrun.begin, overrun.end);
}

void KernelWriter::count_last_overrun(uint32_t cpu, uint64_t events) {
  begin_event(cpu, chunks_.time());
  Overrun& overrun = cpus_[cpu].overrun;
  overrun.events = events;
  write_overrun(cpu);
  count_overrun_(cpu, events, overrun.begin, overrun.end);
}

void KernelWriter::reach(Timestamp time) {
  make_room();
  chunks_.advance_to(time);
  if (watch_) watch_->check(time);
}

void KernelWriter::flush() {
  chunks_.flush();
  threads_.remove_the_dead();
}

}  // namespace weft
