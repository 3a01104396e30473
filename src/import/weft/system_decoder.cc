#include "import/weft/system_decoder.h"

#include <fmt/core.h>

#include <algorithm>

namespace weft {
namespace {

using format::RecordType;
using format::SystemScope;

int64_t limited(uint64_t number) {
  return static_cast<int64_t>(std::min<uint64_t>(number, kMaxDuration));
}

Timestamp to_time(uint64_t ticks) { return Timestamp(limited(ticks)); }

MaybeInt unless_zero(uint64_t count) { return count != 0 ? limited(count) : MaybeInt(); }

void add_metadata(TraceBuilder& builder, std::string_view key, StringId value) {
  const StringId name = builder.text(key);
  for (const Metadata row : builder.table<Metadata>().rows()) {
    if (row.name == name && row.value == value) return;
  }
  builder.add(Metadata{name, value});
}

}  // namespace

void SystemDecoder::read_block(ChunkCursor& chunks, const SourceNames& names) {
  if (!names.system) return;
  auto source = sources_.find(&names);
  if (source == sources_.end()) {
    note_source(*names.system);
    source = sources_
                 .emplace(&names, Source{*names.system, names.events, SchedulerReplay(builder_),
                                         CallDecoder(builder_, names.events)})
                 .first;
  }
  for (format::ChunkHeader header{}; chunks.next_chunk(header);)
    read_chunk(source->second, header, chunks);
}

void SystemDecoder::note_source(const SystemNames& names) {
  threads_.set_pid_namespace(names.pid_namespace);
  add_metadata(builder_, kKernelReleaseKey, names.kernel_release);
  if (names.scope == SystemScope::kNoThreads) return;
  has_switches_ = true;
  add_metadata(builder_, kSchedulerScopeKey,
               builder_.text(names.scope == SystemScope::kAllThreads ? "all" : "own"));
}

void SystemDecoder::read_chunk(Source& source, const format::ChunkHeader& header,
                               ChunkCursor& records) {
  const Timestamp begin = to_time(header.begin_ticks);
  if (source.chunk_end && *source.chunk_end < begin) note_gap(source, begin);

  for (Record record; records.next(record);) {
    if (CallDecoder::is_for_calls(record.head)) {
      source.calls.read(record, to_time(static_cast<uint64_t>(records.ticks())));
    } else if (record.head.type == RecordType::kThreadInfo) {
      threads_.describe(&source, record, source.names.recorder_pid);
    } else {
      if (format::has_time(record.head.type)) {
        source.ts = std::max(to_time(static_cast<uint64_t>(records.ticks())), source.ts + 1);
      }
      if (!read_event(source, record)) builder_.count("record_unknown");
    }
    if (record.is_short()) builder_.count("record_malformed");
  }
  source.chunk_end = to_time(header.end_ticks);
}

void SystemDecoder::note_gap(Source& source, Timestamp end) {
  const Timestamp begin = source.ts = std::max(source.ts, source.chunk_end.value_or(source.ts));
  source.scheduler.stop(begin);
  source.calls.note_gap(begin);
  for (Cpu& cpu : source.cpus) cpu.running = format::kUnknownThread;
  losses_.push_back({.source = builder_.text("system"),
                     .ts = begin,
                     .dur = std::max<Duration>(end - begin, 0),
                     .reason = LossReason::kDamaged,
                     .kernel_only = true});
}

bool SystemDecoder::read_event(Source& source, Record& record) {
  switch (record.head.type) {
    case RecordType::kRunning:
    case RecordType::kSwitch: read_switch(source, record); return true;
    case RecordType::kWake: read_wake(source, record); return true;
    case RecordType::kFork: {
      const auto [child, parent] = record.payload.read<format::ThreadPair>();
      threads_.add_child(child, threads_.thread(parent), source.ts);
      return true;
    }
    case RecordType::kExit:
      if (const ThreadId thread = threads_.thread(static_cast<uint32_t>(record.word()))) {
        builder_.at<&Thread::end_ts>(thread) = source.ts;
      }
      return true;
    case RecordType::kInterruptEnd: read_interrupt(source, record); return true;
    case RecordType::kTracepoint: read_tracepoint(source, record); return true;
    case RecordType::kOverrun: read_overrun(source, record); return true;
    case RecordType::kCounter:
      add_value(source, record.head.id, {}, record.payload.read<int64_t>());
      return true;
    case RecordType::kCounterDouble:
      add_value(source, record.head.id, {}, record.payload.read<double>());
      return true;
    case RecordType::kMean: {
      // A counter's value holds from its time on.
      const Id<Counter> id = add_value(source, record.head.id, {}, record.payload.read<double>());
      builder_.at<&Counter::ts>(id) = std::min(to_time(record.word()), source.ts);
      return true;
    }
    case RecordType::kProcessCounter: read_process_counter(source, record); return true;
    default: return false;
  }
}

void SystemDecoder::read_switch(Source& source, Record& record) {
  const uint32_t cpu = record.head.id;
  const auto change = record.payload.read<format::Switch>();
  const uint32_t previous = std::exchange(source.cpu(cpu).running, change.next);
  const bool is_switch = record.head.type == RecordType::kSwitch;
  if (is_switch && format::is_dead(change.state)) threads_.bury(previous, source.ts);

  std::optional<SchedulerReplay::Holder> next;
  if (change.next != format::kUnknownThread) {
    next = {threads_.thread(change.next),
            change.priority != format::kUnknownPriority ? change.priority : MaybeInt()};
  }
  if (is_switch) {
    const uint64_t charged_ns = record.payload.at_end() ? 0 : record.word();
    source.scheduler.add_switch(source.ts, cpu,
                                {state_name(change.state), unless_zero(charged_ns), next});
  } else if (next) {
    source.scheduler.find_running(source.ts, cpu, *next);
  }
}

void SystemDecoder::read_wake(Source& source, Record& record) {
  const auto [tid, waker] = record.payload.read<format::ThreadPair>();
  const ThreadId thread = threads_.thread(tid);
  // Without switches, it would seem to stay runnable for ever.
  if (!thread || source.names.scope == SystemScope::kNoThreads) return;
  const WakeSource from = waker == format::kInterruptContext ? WakeSource::kInterrupt
                          : waker == format::kIdleThread     ? WakeSource::kIdle
                          : waker == format::kUnknownThread  ? WakeSource::kUnknown
                                                             : WakeSource::kThread;
  source.scheduler.add_wake(source.ts, record.head.id, {thread, from, threads_.thread(waker)});
}

void SystemDecoder::read_interrupt(Source& source, Record& record) {
  const auto end = record.payload.read<format::InterruptEnd>();
  const auto named = source.names.interrupts.find(end.name);
  Interrupt row = named != source.names.interrupts.end()
                      ? named->second
                      : Interrupt{.name = missing_name("interrupt", end.name)};
  row.dur = std::min<Duration>(end.duration_ns, source.ts.ns());
  row.ts = source.ts - row.dur;
  row.cpu = record.head.id;
  source.scheduler.add_interrupt(row);
}

void SystemDecoder::read_tracepoint(Source& source, Record& record) {
  const auto hit = record.payload.read<format::TracepointHit>();
  KernelEvent row{source.ts, record.head.id, threads_.thread(hit.thread)};
  if (hit.name < source.events.size() && source.events[hit.name].category) {
    const EventName& name = source.events[hit.name];
    row.category = name.category;
    row.name = name.name;
    row.arg_set_id = name.read_args(record, builder_);
  } else {
    row.name = missing_name("event", hit.name);
  }
  builder_.add(row);
}

void SystemDecoder::read_overrun(Source& source, Record& record) {
  const Timestamp begin = to_time(record.word());
  const Timestamp end = std::max(begin, to_time(record.word()));
  Cpu& cpu = source.cpu(record.head.id);
  if (!cpu.overrun || losses_[*cpu.overrun].ts != begin) {
    cpu = {.overrun = losses_.size()};
    losses_.emplace_back();
    source.scheduler.lose(source.ts, record.head.id, end);
  }
  losses_[*cpu.overrun] = {.source = builder_.text(fmt::format("kernel cpu {}", record.head.id)),
                           .ts = begin,
                           .dur = end - begin,
                           .events = unless_zero(record.word()),
                           .reason = LossReason::kKernelOverrun,
                           .kernel_only = true};
}

void SystemDecoder::read_process_counter(Source& source, Record& record) {
  const auto value = record.payload.read<int64_t>();
  const auto pid = static_cast<uint32_t>(record.word());
  const Timestamp start = record.time();
  add_value(source, record.head.id,
            threads_.sampled_process(&source, pid, start, builder_.text(record.text())), value);
}

Id<Counter> SystemDecoder::add_value(Source& source, uint16_t counter, ProcessId process,
                                     Number value) {
  const auto named = source.names.counters.find(counter);
  const Track kind = named != source.names.counters.end()
                         ? named->second
                         : Track{.name = missing_name("counter", counter)};
  const TrackId track = builder_.counter_track(process, kind.category, kind.name);
  builder_.at<&Track::unit>(track) = kind.unit;
  builder_.at<&Track::cpu>(track) = kind.cpu;
  return builder_.add(Counter{source.ts, track, value});
}

StringId SystemDecoder::state_name(char letter) {
  StringId& name = state_names_[static_cast<unsigned char>(letter)];
  if (!name && letter != 0) {
    name = builder_.text(letter == format::kPreempted ? kPreemptedState
                                                      : std::string_view(&letter, 1));
  }
  return name;
}

StringId SystemDecoder::missing_name(std::string_view noun, uint32_t id) {
  builder_.count("name_missing");
  return builder_.text(fmt::format("{} {}", noun, id));
}

std::vector<Loss> SystemDecoder::finish() {
  for (auto& [names, source] : sources_) {
    source.scheduler.stop(std::max(source.ts, source.chunk_end.value_or(source.ts)));
    source.calls.finish(threads_, source.chunk_end.value_or(source.ts));
  }
  if (has_switches_) threads_.report_unjoined();
  return std::move(losses_);
}

}  // namespace weft
