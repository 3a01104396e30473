#include "import/weft/names.h"

#include <fmt/core.h>

#include "format/region.h"

namespace weft {

using format::RecordType;

EventName EventName::read(Record& record, TraceBuilder& builder) {
  EventName event{.category = builder.text(record.text()),
                  .name = builder.text(record.text()),
                  .has_narrow_long = (record.head.ticks & format::kNarrowLong) != 0};
  // An empty key ends the list, should a later version want to add something after it.
  while (!record.payload.at_end()) {
    const std::string_view key = record.text();
    if (key.empty()) break;
    event.keys.push_back({key.front(), builder.text(key.substr(1))});
  }
  return event;
}

bool SystemNames::read(Record& record, std::optional<SystemNames>& names, TraceBuilder& builder) {
  const RecordType type = record.head.type;
  const bool is_of_stacks = StackNames::takes(type);
  if (!is_of_stacks && (type < RecordType::kSystem || type > RecordType::kInterruptName))
    return false;
  SystemNames& system = names ? *names : names.emplace();
  if (is_of_stacks) {
    (system.stacks ? *system.stacks : system.stacks.emplace()).read(record, builder);
  } else if (type == RecordType::kSystem) {
    system.scope = static_cast<format::SystemScope>(record.head.id);
    system.pid_namespace = static_cast<uint32_t>(record.word());
    system.kernel_release = builder.text(record.text());
    if (!record.payload.at_end()) system.recorder_pid = static_cast<uint32_t>(record.word());
  } else if (type == RecordType::kCounterName) {
    Track& track = system.counters[record.head.id];
    const uint64_t cpu = record.word();
    track.cpu = cpu <= UINT16_MAX ? CpuId(cpu) : CpuId();
    track.category = builder.text(record.text());
    track.name = builder.text(record.text());
    const std::string_view unit = record.text();
    track.unit = unit.empty() ? StringId() : builder.text(unit);
  } else {
    Interrupt& interrupt = system.interrupts[record.head.id];
    const bool is_soft = record.word() == static_cast<uint64_t>(format::InterruptKind::kSoft);
    interrupt.kind = is_soft ? weft::InterruptKind::kSoft : weft::InterruptKind::kHard;
    interrupt.number = static_cast<uint32_t>(record.word());
    interrupt.name = builder.text(record.text());
  }
  return true;
}

StringId SourceNames::loss_source(TraceBuilder& builder) const {
  if (!core) return {};
  return builder.text(
      fmt::format("core {}/{}", builder[builder[core].device], builder[builder[core].name]));
}

bool SharedNames::read(Record& record, ProcessId process) {
  switch (record.head.type) {
    case RecordType::kCategory: return true;
    case RecordType::kStreamName:
    case RecordType::kDeviceName: {
      const uint64_t id = record.word();
      (record.head.type == RecordType::kStreamName ? streams_ : devices_)[id] =
          builder_.text(record.text());
      return true;
    }
    case RecordType::kEngineName: {
      const uint64_t id = record.word();
      device_of_engine_[id] = record.word();
      engines_[id] = builder_.text(record.text());
      return true;
    }
    case RecordType::kClockName: {
      RecordedClock& clock = clocks_[record.word()];
      const CounterSpec spec{record.word(), static_cast<unsigned>(record.word())};
      clock.describe(std::string(record.text()), spec);
      return true;
    }
    case RecordType::kMetadata: {
      const Metadata row{builder_.text(record.text()), builder_.text(record.text()), process};
      if (metadata_.emplace(process, row.name, row.value).second) {
        builder_.add(row);
      }
      return true;
    }
    default: return false;
  }
}

StringId SharedNames::name_of(Names& names, std::string_view noun, uint64_t id) {
  StringId& name = names[id];
  if (!name) {
    builder_.count("name_missing");
    name = builder_.text(fmt::format("{} {:x}", noun, id));
  }
  return name;
}

TrackId SharedNames::engine_track(uint64_t id) {
  const StringId device_name = device(device_of_engine_[id]);
  return builder_.engine_track(device_name, name_of(engines_, "engine", id));
}

}  // namespace weft
