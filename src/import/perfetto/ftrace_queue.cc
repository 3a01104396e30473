#include "import/perfetto/ftrace_queue.h"

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "import/perfetto/proto.h"

namespace weft::pftrace {
namespace {

using NamedValue = std::pair<std::string_view, ArgValue>;

ArgSetId add_args(std::initializer_list<NamedValue> values, Context& context) {
  const ArgSetId set = context.builder.begin_args();
  for (const auto& [key, value] : values) context.builder.add_arg(context.text(key), value);
  return set;
}

/// The replay gives it its CPU and thread.
uint32_t add_kernel_event(Timestamp ts, std::string_view category, std::string_view name,
                          ArgSetId args, Context& context) {
  return context.builder
      .add<KernelEvent>({.ts = ts,
                         .category = context.name(category),
                         .name = context.name(name),
                         .arg_set_id = args})
      .index();
}

}  // namespace

void FtraceQueue::read_bundle(DecodedBundles& bundles, uint32_t position,
                              const IncrementalState& state) {
  const Bundle& bundle = bundles[position];
  if (bundle.is_malformed) throw_malformed();
  if (bundle.cpu >= kMostCpus) {
    throw BadPacket{"event_beyond_limit", "a CPU's number of 1,024 or more"};
  }
  Cpu& cpu = cpus_[static_cast<uint32_t>(bundle.cpu)];
  SourceClock& clock = clock_of(bundle);
  context_.builder.count("ftrace_event_not_read", bundle.unread_events);
  for (int64_t i = 0; i < bundle.malformed_events; ++i) {
    context_.note("malformed_event", bundle.first_fault);
  }

  bundle_.clear();
  for (FtraceRecord record : bundles.records_of(bundle)) {
    try {
      record.ts = clocks_.to_trace_time(clock, record.ts.ns(), context_);
      record.name = bundles.intern(record.name, context_);
      record.running_name = bundles.intern(record.running_name, context_);
      if (record.kind == FtraceRecord::Kind::kRename || record.kind == FtraceRecord::Kind::kOther) {
        read_payload(record, bundles.payload_of(record), state);
      }
      bundle_.push_back(record);
    } catch (const BadPacket& bad) {
      context_.note(bad.repair, bad.detail);
    }
  }
  note_gap(cpu, bundle, clock);
  for (const FtraceRecord& record : bundle_) {
    kinds_.set(static_cast<size_t>(record.kind));
    context_.see(record.ts);
  }
  cpu.records.insert(cpu.records.end(), bundle_.begin(), bundle_.end());
  if (!bundle_.empty()) cpu.latest_reading = bundle.latest_reading;
}

SourceClock& FtraceQueue::clock_of(const Bundle& bundle) {
  constexpr uint64_t kRawClock = 4;
  if (bundle.clock == 0) return clocks_.find(kBoottime);
  if (bundle.clock == kRawClock) return clocks_.find(kMonotonicRaw);
  if (bundle.clock_reading != 0 && bundle.boot_reading != 0) {
    clocks_.add_ftrace_snapshot(bundle.clock_reading, bundle.boot_reading);
  }
  return clocks_.ftrace_clock();
}

void FtraceQueue::note_gap(Cpu& cpu, const Bundle& bundle, SourceClock& clock) {
  const bool is_overrun = bundle.is_overrun;
  const uint64_t previous_end = bundle.previous_end;
  const uint32_t doubts = lost_packets_ + context_.damages;
  const bool is_in_doubt =
      std::exchange(cpu.doubts, doubts) != doubts && previous_end != cpu.latest_reading;
  const bool is_new_trace =
      std::exchange(cpu.earlier_traces, context_.earlier_traces) != context_.earlier_traces;
  if (is_overrun) context_.note("kernel_overrun");

  if (cpu.records.empty()) {
    if (bundle_.empty()) return;
    if (is_overrun) {
      cpu.complete_since = bundle_.front().ts;
    } else if (previous_end != 0 && previous_end <= bundle.latest_reading) {
      cpu.complete_since =
          clocks_.to_trace_time(clock, static_cast<int64_t>(previous_end), context_);
    }
  } else if (is_overrun || is_in_doubt || is_new_trace) {
    const LossReason reason = is_new_trace            ? LossReason::kUnknown
                              : is_overrun            ? LossReason::kKernelOverrun
                              : context_.damages != 0 ? LossReason::kDamaged
                                                      : LossReason::kBufferFull;
    cpu.records.push_back({.ts = cpu.records.back().ts,
                           .kind = FtraceRecord::Kind::kGap,
                           .value = static_cast<uint32_t>(reason)});
  }
}

void FtraceQueue::read_payload(FtraceRecord& record, const WireField& payload,
                               const IncrementalState& state) {
  namespace ftrace = proto::ftrace;
  if (payload.tag == ftrace::kPrint) {
    if (const auto marker =
            Marker::parse(find_field(payload.bytes(), sized(2)).bytes(), context_)) {
      record.kind = FtraceRecord::Kind::kMarker;
      record.value = static_cast<uint32_t>(markers_.size());
      return markers_.push_back(*marker);
    }
  }
  const Tracepoint fields(payload.bytes());
  const auto text = [&](size_t field) { return context_.text(fields.text(field)); };
  const auto keep = [&](std::string_view category, std::string_view name, ArgSetId args) {
    record.value = add_kernel_event(record.ts, category, name, args, context_);
  };

  switch (payload.tag) {
    case ftrace::kRename:
      keep("task", "task_rename", add_args({{"oldcomm", text(2)}, {"newcomm", text(3)}}, context_));
      break;
    case ftrace::kExec:
      keep("sched", "sched_process_exec", add_args({{"filename", text(1)}}, context_));
      break;
    case ftrace::kBlockedReason: {
      const StringId symbol = state.kernel_symbols.empty()
                                  ? StringId()
                                  : state.kernel_symbols.find(fields.number(2), context_);
      keep("sched", "sched_blocked_reason",
           add_args({{"pid", int64_t{fields.int32(1)}},
                     {"caller", symbol ? ArgValue(symbol) : static_cast<int64_t>(fields.number(2))},
                     {"io_wait", int64_t{fields.uint32(3)}}},
                    context_));
      break;
    }
    case ftrace::kGeneric: keep("", fields.text(1), generic_args(payload.bytes())); break;
    case ftrace::kPrint: keep("ftrace", "print", add_args({{"buf", text(2)}}, context_)); break;
    default: break;
  }
}

ArgSetId FtraceQueue::generic_args(std::string_view message) {
  namespace tags = proto::generic_field;
  ArgSetId set;
  for (const WireField entry : Fields(message)) {
    if (entry.tag != proto::generic::kField) continue;
    const StringId key = context_.text(find_field(entry.bytes(), tags::kName).bytes());
    for (const WireField field : Fields(entry.bytes())) {
      const bool is_text = field.tag == tags::kString;
      if (!is_text && field.tag != tags::kInt && field.tag != tags::kUint) continue;
      if (!set) set = context_.builder.begin_args();
      context_.builder.add_arg(key,
                               is_text ? ArgValue(context_.text(field.bytes())) : field.int64());
    }
  }
  return set;
}

void FtraceQueue::read_stats(std::string_view message) {
  constexpr uint64_t kAtStart = 1;
  const bool is_start = find_field(message, proto::ftrace_stats::kPhase).value == kAtStart;
  for (const WireField field : Fields(message)) {
    if (field.tag != proto::ftrace_stats::kCpu) continue;
    const uint64_t number = find_field(field.bytes(), proto::cpu_stats::kCpu).value;
    if (number >= kMostCpus) continue;
    Cpu& cpu = cpus_[static_cast<uint32_t>(number)];
    (is_start ? cpu.overrun_before : cpu.overrun_after) =
        find_field(field.bytes(), proto::cpu_stats::kOverrun).value;
  }
}

}  // namespace weft::pftrace
