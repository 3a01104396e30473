#include "import/perfetto/ftrace_records.h"

#include <algorithm>

#include "import/perfetto/proto.h"

namespace weft::pftrace {
namespace {

using Kind = FtraceRecord::Kind;

constexpr uint64_t kCloneThread = 0x10000;

/// Which fields of a tracepoint go where in a record. 0 is none.
struct Layout {
  Tag tag;
  Kind kind;
  uint8_t subject = 0;
  uint8_t name = 0;
  uint8_t value = 0;
};

namespace ftrace = proto::ftrace;
constexpr std::array<Layout, 20> kLayouts = {{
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
    {ftrace::kPrint, Kind::kOther},
    {ftrace::kBlockedReason, Kind::kOther},
    {ftrace::kGeneric, Kind::kOther},
    {ftrace::kExec, Kind::kOther},
}};

}  // namespace

uint32_t DecodedBundles::add(std::string_view message) {
  namespace tags = proto::bundle;
  Bundle& bundle = bundles_.emplace_back(Bundle{.first_record = records_.size()});
  WireField field;
  for (WireCursor cursor(message); !cursor.at_end() && !bundle.is_malformed;) {
    try {
      bundle.is_malformed = !cursor.read_field(field);
      switch (field.tag) {
        case tags::kCpu: bundle.cpu = field.value; break;
        case tags::kClock: bundle.clock = field.value; break;
        case tags::kClockReading: bundle.clock_reading = field.int64(); break;
        case tags::kBootReading: bundle.boot_reading = field.int64(); break;
        case tags::kPreviousEnd: bundle.previous_end = field.value; break;
        case tags::kLostEvents: bundle.is_overrun = field.value != 0; break;
        case tags::kEvent: bundle.unread_events += read_event(field.bytes()) ? 0 : 1; break;
        case tags::kCompact: read_compact(field.bytes()); break;
        default: break;
      }
    } catch (const BadPacket& bad) {
      if (bundle.malformed_events++ == 0) bundle.first_fault = bad.detail;
    }
  }
  bundle.records = records_.size() - bundle.first_record;
  const std::span records = std::span(records_).last(bundle.records);
  if (!std::ranges::is_sorted(records, {}, &FtraceRecord::ts)) {
    std::ranges::stable_sort(records, {}, &FtraceRecord::ts);
  }
  return static_cast<uint32_t>(bundles_.size() - 1);
}

void DecodedBundles::clear() {
  bundles_.clear();
  records_.clear();
  payloads_.clear();
  names_.clear();
  positions_.clear();
}

Timestamp DecodedBundles::note_reading(uint64_t reading) {
  bundles_.back().latest_reading = std::max(bundles_.back().latest_reading, reading);
  return Timestamp(static_cast<int64_t>(reading));
}

StringId DecodedBundles::name(std::string_view text) {
  if (text.empty()) return {};
  const auto [entry, is_new] = positions_.try_emplace(text, names_.size());
  if (is_new) names_.emplace_back(text, StringId());
  return entry->second;
}

void DecodedBundles::read_compact(std::string_view message) {
  namespace compact = proto::compact;
  std::vector<StringId> names;
  for (const WireField field : Fields(message)) {
    if (field.tag == compact::kComm) names.push_back(name(field.bytes()));
  }

  std::vector<FtraceRecord> records;
  const auto read_times = [&](Tag tag, Kind kind) {
    records.clear();
    uint64_t reading = 0;
    for_each_number(message, tag, [&](uint64_t delta) {
      records.push_back({.ts = note_reading(reading += delta), .kind = kind});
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
  records_.insert(records_.end(), records.begin(), records.end());

  read_times(compact::kWakingTime, Kind::kWaking);
  read_column(compact::kWakingTid, store(&FtraceRecord::subject));
  read_column(compact::kWakingComm, store_name);
  read_column(compact::kWakingFlags, store(&FtraceRecord::flags));
  records_.insert(records_.end(), records.begin(), records.end());
}

bool DecodedBundles::read_event(std::string_view message) {
  FtraceRecord record;
  bool has_time = false;
  WireField payload;
  for (const WireField field : Fields(message)) {
    if (field.tag == ftrace::kTimestamp) record.ts = note_reading(field.value);
    if (field.tag == ftrace::kTid) record.running = field.int32();
    if (field.tag == ftrace::kFlags) record.flags = static_cast<uint8_t>(field.value);
    if (is_sized(field.tag)) payload = field;
    has_time |= field.tag == ftrace::kTimestamp;
  }
  if (!has_time) throw_malformed("it has no time");
  const auto layout = std::ranges::find(kLayouts, payload.tag, &Layout::tag);
  if (layout == kLayouts.end()) return false;

  record.kind = layout->kind;
  if (record.kind != Kind::kOther) {
    const Tracepoint fields(payload.bytes());
    record.subject = fields.int32(layout->subject);
    record.name = name(fields.text(layout->name));
    record.value = fields.uint32(layout->value);
    if (record.kind == Kind::kSwitch) {
      record.running_name = name(fields.text(1));
      record.running = fields.int32(2);
      record.priority = static_cast<int16_t>(fields.number(7));
    }
  }
  if (record.kind == Kind::kNewTask) record.value = (record.value & kCloneThread) != 0 ? 1 : 0;
  // Newer kernels leave it out, and mean the thread that runs.
  if (record.kind == Kind::kRename && record.subject == 0) record.subject = record.running;
  if (record.kind == Kind::kRename || record.kind == Kind::kOther) {
    record.value = static_cast<uint32_t>(payloads_.size());
    payloads_.push_back(payload);
  }
  records_.push_back(record);
  return true;
}

}  // namespace weft::pftrace
