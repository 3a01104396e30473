#include "import/perfetto/ftrace_queue.h"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <utility>

#include "import/perfetto/proto.h"

namespace weft::pftrace {
namespace {

using Kind = FtraceRecord::Kind;

constexpr uint64_t kCloneThread = 0x10000;

/// The fields of a tracepoint by their numbers, which follow the kernel's order.
class Tracepoint {
 public:
  explicit Tracepoint(std::string_view message) {
    for (const WireField field : Fields(message)) {
      if (number_of(field.tag) < fields_.size()) fields_[number_of(field.tag)] = field;
    }
  }

  uint64_t number(size_t field) const {
    return is_sized(fields_[field].tag) ? 0 : fields_[field].value;
  }
  int32_t int32(size_t field) const { return static_cast<int32_t>(number(field)); }
  uint32_t uint32(size_t field) const { return static_cast<uint32_t>(number(field)); }
  std::string_view text(size_t field) const {
    return is_sized(fields_[field].tag) ? fields_[field].bytes() : "";
  }

 private:
  std::array<WireField, 8> fields_;
};

/// Which fields of a tracepoint go where in a record. 0 is none.
struct Layout {
  Tag tag;
  Kind kind;
  uint8_t subject;
  uint8_t name;
  uint8_t value;
};

namespace ftrace = proto::ftrace;
constexpr std::array<Layout, 16> kLayouts = {{
    {ftrace::kSwitch, Kind::kSwitch, 6, 5, 4},
    {ftrace::kWaking, Kind::kWaking, 2, 1, 0},
    {ftrace::kWakeup, Kind::kWakeup, 2, 1, 0},
    {ftrace::kCpuIdle, Kind::kIdle, 2, 0, 1},
    {ftrace::kCpuFrequency, Kind::kFrequency, 2, 0, 1},
    {ftrace::kIrqEntry, Kind::kIrqEntry, 1, 2, 0},
    {ftrace::kIrqExit, Kind::kIrqExit, 1, 0, 0},
    {ftrace::kSoftirqEntry, Kind::kSoftEntry, 1, 0, 0},
    {ftrace::kSoftirqExit, Kind::kSoftExit, 1, 0, 0},
    {ftrace::kWakeupNew, Kind::kWakeupNew, 2, 1, 0},
    {ftrace::kNewTask, Kind::kNewTask, 1, 2, 3},
    {ftrace::kFork, Kind::kFork, 4, 3, 0},
    {ftrace::kRename, Kind::kRename, 1, 3, 0},
    {ftrace::kExit, Kind::kExit, 2, 1, 0},
    {ftrace::kFree, Kind::kFree, 2, 0, 0},
    {ftrace::kTemperature, Kind::kTemperature, 0, 4, 2},
}};

using NamedValue = std::pair<std::string_view, ArgValue>;

ArgSetId add_args(std::initializer_list<NamedValue> values, Context& context) {
  const ArgSetId set = context.builder.begin_args();
  for (const auto& [key, value] : values) context.builder.add_arg(context.text(key), value);
  return set;
}

/// The replay gives it its CPU and thread.
uint32_t add_kernel_event(Timestamp ts, std::string_view category, std::string_view name,
                          ArgSetId args, Context& context) {
  return context.builder.add<KernelEvent>({.ts = ts,
            .category = context.name(category),
            .name = context.name(name),
            .arg_set_id = args})
      .index();
}

}  // namespace

void FtraceQueue::read_bundle(std::string_view message, const IncrementalState& state) {
  const uint64_t number = find_field(message, proto::bundle::kCpu).value;
  if (number >= kMostCpus) throw BadPacket{"event_beyond_limit", "a CPU's number of 1,024 or more"};
  Cpu& cpu = cpus_[static_cast<uint32_t>(number)];
  clock_ = &clock_of(message);
  bundle_.clear();
  latest_reading_ = 0;
  for (const WireField field : Fields(message)) {
    try {
      if (field.tag == proto::bundle::kEvent) read_event(field.bytes(), state);
      if (field.tag == proto::bundle::kCompact) read_compact(field.bytes());
    } catch (const BadPacket& bad) {
      context_.note(bad.repair, bad.detail);
    }
  }
  if (!std::ranges::is_sorted(bundle_, {}, &FtraceRecord::ts)) {
    std::ranges::stable_sort(bundle_, {}, &FtraceRecord::ts);
  }
  note_gap(cpu, message);
  for (const FtraceRecord& record : bundle_) {
    kinds_.set(static_cast<size_t>(record.kind));
    context_.see(record.ts);
    cpu.records.push_back(record);
  }
  if (!bundle_.empty()) cpu.latest_reading = latest_reading_;
}

SourceClock& FtraceQueue::clock_of(std::string_view bundle) {
  constexpr uint64_t kRawClock = 4;
  const uint64_t kind = find_field(bundle, proto::bundle::kClock).value;
  if (kind == 0) return clocks_.find(kBoottime);
  if (kind == kRawClock) return clocks_.find(kMonotonicRaw);
  const WireField reading = find_field(bundle, proto::bundle::kClockReading);
  const WireField boottime = find_field(bundle, proto::bundle::kBootReading);
  if (reading.value != 0 && boottime.value != 0) {
    clocks_.add_ftrace_snapshot(reading.int64(), boottime.int64());
  }
  return clocks_.ftrace_clock();
}

Timestamp FtraceQueue::time_of(uint64_t reading) {
  latest_reading_ = std::max(latest_reading_, reading);
  return clocks_.to_trace_time(*clock_, static_cast<int64_t>(reading), context_);
}

void FtraceQueue::note_gap(Cpu& cpu, std::string_view bundle) {
  const bool is_overrun = find_field(bundle, proto::bundle::kLostEvents).value != 0;
  const uint64_t previous_end = find_field(bundle, proto::bundle::kPreviousEnd).value;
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
    } else if (previous_end != 0 && previous_end <= latest_reading_) {
      cpu.complete_since = time_of(previous_end);
    }
  } else if (is_overrun || is_in_doubt || is_new_trace) {
    const LossReason reason = is_new_trace            ? LossReason::kUnknown
                              : is_overrun            ? LossReason::kKernelOverrun
                              : context_.damages != 0 ? LossReason::kDamaged
                                                      : LossReason::kBufferFull;
    cpu.records.push_back(
        {.ts = cpu.records.back().ts, .kind = Kind::kGap, .value = static_cast<uint32_t>(reason)});
  }
}

void FtraceQueue::read_compact(std::string_view message) {
  namespace compact = proto::compact;
  std::vector<StringId> names;
  for (const WireField field : Fields(message)) {
    if (field.tag == compact::kComm) names.push_back(context_.name(field.bytes()));
  }

  std::vector<FtraceRecord> records;
  const auto read_times = [&](Tag tag, Kind kind) {
    records.clear();
    uint64_t reading = 0;
    for_each_number(message, tag, [&](uint64_t delta) {
      records.push_back({.ts = time_of(reading += delta), .kind = kind});
    });
  };
  const auto read_column = [&](Tag tag, auto set) {
    size_t count = 0;
    for_each_number(message, tag, [&](uint64_t value) {
      if (count < records.size()) set(records[count], value);
      ++count;
    });
    // Older traces lack the flags.
    if (count != records.size() && (count != 0 || tag != compact::kWakingFlags)) {
      throw_malformed("the columns of compact events differ in length");
    }
  };
  const auto store = []<typename Cell>(Cell FtraceRecord::* member) {
    return [member](FtraceRecord& record, uint64_t value) {
      record.*member = static_cast<Cell>(value);
    };
  };
  const auto store_name = [&](FtraceRecord& record, uint64_t index) {
    if (index < names.size()) record.name = names[index];
  };

  read_times(compact::kSwitchTime, Kind::kSwitch);
  read_column(compact::kSwitchState, store(&FtraceRecord::value));
  read_column(compact::kSwitchTid, store(&FtraceRecord::subject));
  read_column(compact::kSwitchPriority, store(&FtraceRecord::priority));
  read_column(compact::kSwitchComm, store_name);
  bundle_.insert(bundle_.end(), records.begin(), records.end());

  read_times(compact::kWakingTime, Kind::kWaking);
  read_column(compact::kWakingTid, store(&FtraceRecord::subject));
  read_column(compact::kWakingComm, store_name);
  read_column(compact::kWakingFlags, store(&FtraceRecord::flags));
  bundle_.insert(bundle_.end(), records.begin(), records.end());
}

void FtraceQueue::read_event(std::string_view message, const IncrementalState& state) {
  FtraceRecord record;
  WireField timestamp;
  WireField payload;
  for (const WireField field : Fields(message)) {
    if (field.tag == ftrace::kTimestamp) timestamp = field;
    if (field.tag == ftrace::kTid) record.running = field.int32();
    if (field.tag == ftrace::kFlags) record.flags = static_cast<uint8_t>(field.value);
    if (is_sized(field.tag)) payload = field;
  }
  if (timestamp.tag == 0) throw_malformed("it has no time");
  record.ts = time_of(timestamp.value);
  if (!read_payload(record, payload, state)) return context_.builder.count("ftrace_event_not_read");
  bundle_.push_back(record);
}

bool FtraceQueue::read_payload(FtraceRecord& record, const WireField& payload,
                               const IncrementalState& state) {
  const Tracepoint fields(payload.bytes());
  const auto text = [&](size_t field) { return context_.text(fields.text(field)); };
  const auto keep = [&](std::string_view category, std::string_view name, ArgSetId args) {
    record.value = add_kernel_event(record.ts, category, name, args, context_);
  };

  record.kind = Kind::kOther;
  const auto layout = std::ranges::find(kLayouts, payload.tag, &Layout::tag);
  if (layout != kLayouts.end()) {
    record.kind = layout->kind;
    record.subject = fields.int32(layout->subject);
    record.name = context_.name(fields.text(layout->name));
    record.value = fields.uint32(layout->value);
  }
  switch (payload.tag) {
    case ftrace::kSwitch:
      record.running_name = context_.name(fields.text(1));
      record.running = fields.int32(2);
      record.priority = static_cast<int16_t>(fields.number(7));
      break;
    case ftrace::kNewTask: record.value = (record.value & kCloneThread) != 0 ? 1 : 0; break;
    case ftrace::kRename:
      // Newer kernels leave it out, and mean the thread that runs.
      if (record.subject == 0) record.subject = record.running;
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
    case ftrace::kPrint:
      if (const std::optional<Marker> marker = Marker::parse(fields.text(2), context_)) {
        record.kind = Kind::kMarker;
        record.value = static_cast<uint32_t>(markers_.size());
        markers_.push_back(*marker);
      } else {
        keep("ftrace", "print", add_args({{"buf", text(2)}}, context_));
      }
      break;
    default: return layout != kLayouts.end();
  }
  return true;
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
