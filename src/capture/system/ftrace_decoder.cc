#include "capture/system/ftrace_decoder.h"

#include <fmt/format.h>
#include <sched.h>

namespace weft {

using namespace format;

namespace {

/// The bits of `common_flags` for a hard, soft or non-maskable interrupt.
constexpr int64_t kInInterrupt = 0x08 | 0x10 | 0x40;

constexpr std::array<std::string_view, 10> kSoftInterrupts = {
    "HI", "TIMER", "NET_TX", "NET_RX", "BLOCK", "IRQ_POLL", "TASKLET", "SCHED", "HRTIMER", "RCU"};

uint32_t tid_in(const EventField& field, RawEvent event) {
  return static_cast<uint32_t>(field.number(event));
}

int16_t priority_in(const EventField& field, RawEvent event) {
  return static_cast<int16_t>(field.number(event));
}

std::string as_hex(RawEvent bytes) { return fmt::format("{:02x}", fmt::join(bytes, "")); }

void pack_field(const EventField& field, RawEvent event, Packer& payload) {
  switch (field.kind) {
    case EventField::Kind::kNumber: payload.word(static_cast<Word>(field.number(event))); break;
    case EventField::Kind::kText: payload.text(std::string(field.text(event)).c_str()); break;
    case EventField::Kind::kBytes: payload.text(as_hex(field.bytes(event)).c_str()); break;
  }
}

}  // namespace

bool FtraceDecoder::learn(const std::string& name, const std::string& format_text) {
  const auto format = EventFormat::parse(format_text);
  if (!format || format->id > UINT16_MAX) return false;
  type_field_ = format->field("common_type");
  flags_field_ = format->field("common_flags");
  thread_field_ = format->field("common_pid");

  Handler handler;
  if (knows_threads_) handler = for_scheduler(name, *format, format_text);
  if (knows_threads_ && !handler) handler = for_lifetime(name, *format);
  if (!handler) handler = for_interrupt(name, *format);
  if (!handler) handler = for_power(name, *format);
  const bool is_special = static_cast<bool>(handler);
  if (!handler) handler = for_any(name, *format);
  tracepoints_.resize(std::max<size_t>(tracepoints_.size(), format->id + 1));
  tracepoints_[format->id] = {std::move(handler), is_special};
  return true;
}

void FtraceDecoder::decode(uint32_t cpu, Timestamp time, RawEvent event) {
  const auto id = static_cast<size_t>(type_field_.number(event));
  if (id >= tracepoints_.size() || !tracepoints_[id].handle) return;
  if (cpu >= interrupts_.size()) interrupts_.resize(cpu + 1);
  cpu_ = cpu;
  time_ = time;
  writer_.begin_event(cpu, time);
  if (has_switches_ && tracepoints_[id].tells_running) writer_.found_running(current_thread(event));
  tracepoints_[id].handle(event);
}

void FtraceDecoder::forget(uint32_t cpu) {
  if (cpu < interrupts_.size()) interrupts_[cpu] = {};
}

uint32_t FtraceDecoder::current_thread(RawEvent event) const {
  return knows_threads_ ? tid_in(thread_field_, event) : kUnknownThread;
}

/// The thread that an interrupt happens to land on has no part in what it does.
uint32_t FtraceDecoder::waker(RawEvent event) const {
  return (flags_field_.number(event) & kInInterrupt) != 0 ? kInterruptContext
                                                          : current_thread(event);
}

FtraceDecoder::Handler FtraceDecoder::for_scheduler(const std::string& name,
                                                    const EventFormat& format,
                                                    const std::string& format_text) {
  if (name == "sched/sched_switch") {
    has_switches_ = true;
    return [this, states = StateBits(format_text), state = format.field("prev_state"),
            prev = format.field("prev_pid"), prev_name = format.field("prev_comm"),
            next = format.field("next_pid"), next_name = format.field("next_comm"),
            next_priority = format.field("next_prio")](RawEvent event) {
      writer_.name_thread(tid_in(prev, event), to_thread_name(prev_name.text(event)));
      writer_.name_thread(tid_in(next, event), to_thread_name(next_name.text(event)));
      writer_.add_switch(states.state_of(state.number(event)), tid_in(next, event),
                         priority_in(next_priority, event));
    };
  }
  // sched_wakeup would not do: it often runs on the woken thread's CPU, far from the waker.
  if (name == "sched/sched_waking" || name == "sched/sched_wakeup_new") {
    return [this, tid = format.field("pid"), comm = format.field("comm")](RawEvent event) {
      writer_.name_thread(tid_in(tid, event), to_thread_name(comm.text(event)));
      writer_.add_wake(tid_in(tid, event), waker(event));
    };
  }
  if (name == "sched/sched_stat_runtime") {
    return [this, tid = format.field("pid"), runtime = format.field("runtime")](RawEvent event) {
      writer_.charge(tid_in(tid, event), static_cast<uint64_t>(runtime.number(event)));
    };
  }
  return {};
}

FtraceDecoder::Handler FtraceDecoder::for_lifetime(const std::string& name,
                                                   const EventFormat& format) {
  const EventField tid = format.field("pid");
  if (name == "task/task_newtask") {
    return [this, tid, flags = format.field("clone_flags")](RawEvent event) {
      writer_.add_fork(tid_in(tid, event), current_thread(event),
                       (flags.number(event) & CLONE_THREAD) == 0);
    };
  }
  if (name == "task/task_rename") {
    // A few kernels do not say which thread.
    return [this, tid = tid.size != 0 ? tid : thread_field_, comm = format.field("newcomm"),
            as_any = for_any(name, format)](RawEvent event) {
      writer_.name_thread(tid_in(tid, event), to_thread_name(comm.text(event)));
      as_any(event);
    };
  }
  if (name == "sched/sched_process_exit") {
    return [this, tid, comm = format.field("comm")](RawEvent event) {
      writer_.name_thread(tid_in(tid, event), to_thread_name(comm.text(event)));
      writer_.add_exit(tid_in(tid, event));
    };
  }
  return {};
}

FtraceDecoder::Handler FtraceDecoder::for_interrupt(const std::string& name,
                                                    const EventFormat& format) {
  const auto leave = [&](InterruptKind kind, std::string_view field) -> Handler {
    return [this, kind, number = format.field(field)](RawEvent event) {
      leave_interrupt(kind, number.number(event));
    };
  };
  if (name == "irq/irq_handler_entry") {
    return [this, irq = format.field("irq"), handler = format.field("name")](RawEvent event) {
      enter_interrupt(InterruptKind::kHard, irq.number(event), handler.text(event));
    };
  }
  if (name == "irq/irq_handler_exit") return leave(InterruptKind::kHard, "irq");
  if (name == "irq/softirq_entry") {
    return [this, vector = format.field("vec")](RawEvent event) {
      const auto number = static_cast<size_t>(vector.number(event));
      enter_interrupt(InterruptKind::kSoft, vector.number(event),
                      number < kSoftInterrupts.size() ? kSoftInterrupts[number] : "unknown");
    };
  }
  if (name == "irq/softirq_exit") return leave(InterruptKind::kSoft, "vec");

  // On x86, the timer and the interrupts between CPUs bypass irq_handler_entry.
  constexpr std::string_view kVectors = "irq_vectors/";
  if (!name.starts_with(kVectors)) return {};
  if (name.ends_with("_exit")) return leave(InterruptKind::kHard, "vector");
  if (!name.ends_with("_entry")) return {};
  return [this, vector = format.field("vector"),
          handler = name.substr(0, name.rfind('_')).substr(kVectors.size())](RawEvent event) {
    enter_interrupt(InterruptKind::kHard, vector.number(event), handler);
  };
}

void FtraceDecoder::enter_interrupt(InterruptKind kind, int64_t number, std::string_view name) {
  auto known = interrupt_names_.find(std::tuple(kind, number, name));
  if (known == interrupt_names_.end()) {
    const std::string text(name);
    const uint16_t id =
        writer_.chunks().define_interrupt(kind, static_cast<uint32_t>(number), text);
    known = interrupt_names_.emplace(std::tuple(kind, number, text), id).first;
  }
  interrupts_[cpu_][static_cast<size_t>(kind)] = {known->second, number, time_};
}

void FtraceDecoder::leave_interrupt(InterruptKind kind, int64_t number) {
  const OpenInterrupt open = std::exchange(interrupts_[cpu_][static_cast<size_t>(kind)], {});
  if (open.name != 0 && open.number == number) writer_.add_interrupt(open.name, time_ - open.begin);
}

FtraceDecoder::Handler FtraceDecoder::for_power(const std::string& name,
                                                const EventFormat& format) {
  const bool is_idle = name == "power/cpu_idle";
  if (!is_idle && name != "power/cpu_frequency") return {};
  return [this, is_idle, cpu_field = format.field("cpu_id"), state = format.field("state"),
          counters = std::map<uint32_t, uint16_t>()](RawEvent event) mutable {
    const auto cpu = static_cast<uint32_t>(cpu_field.number(event));
    uint16_t& counter = counters[cpu];
    if (counter == 0) {
      ChunkWriter& chunks = writer_.chunks();
      counter = is_idle ? chunks.define_counter(kIdleCategory,
                                                fmt::format("cpu {} idle state", cpu), "", cpu)
                        : chunks.define_cpu_frequency(cpu);
    }
    // The state that means "awake" is -1, in an unsigned field.
    writer_.add_counter(counter, static_cast<int32_t>(state.number(event)));
  };
}

FtraceDecoder::Handler FtraceDecoder::for_any(const std::string& name, const EventFormat& format) {
  const size_t slash = name.find('/');
  std::vector<std::string> texts = {name.substr(0, slash), name.substr(slash + 1)};
  for (const EventField& field : format.fields) {
    texts.push_back((field.kind == EventField::Kind::kNumber ? "i" : "s") + field.name);
  }
  return [this, texts, fields = format.fields, id = uint16_t{0}](RawEvent event) mutable {
    if (id == 0) id = writer_.chunks().define_event(texts);
    const uint32_t tid = current_thread(event);
    Draft record(RecordType::kTracepoint, static_cast<uint16_t>(cpu_));
    record.payload().word(std::bit_cast<Word>(TracepointHit{id, tid}));
    for (const EventField& field : fields) pack_field(field, event, record.payload());
    writer_.add(record, tid);
  };
}

}  // namespace weft
