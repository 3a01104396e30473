// Bundles of ftrace events, taken apart as far as that is possible without the packets before them.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "base/hash_map.h"
#include "import/perfetto/context.h"

namespace weft::pftrace {

/// One of the kernel's events, while it waits for those of the other CPUs.
struct FtraceRecord {
  /// With what `subject`, `name` and `value` hold.
  enum class Kind : uint8_t {
    kSwitch,       // the next thread; the state of the one that leaves
    kWaking,       // the thread
    kWakeup,       // the thread
    kWakeupNew,    // the thread
    kNewTask,      // the child; whether it is a thread
    kFork,         // the child
    kRename,       // the thread; its row in kernel_event
    kExit,         // the thread
    kFree,         // the thread
    kIrqEntry,     // the number
    kIrqExit,      // the number
    kSoftEntry,    // the vector
    kSoftExit,     // the vector
    kFrequency,    // the CPU; kHz
    kIdle,         // the CPU; the state
    kTemperature,  // the zone's name; thousandths of a degree
    kMarker,       // its index
    kOther,        // its row in kernel_event
    kGap,          // the CPU's events are missing until its next; a LossReason, if they were lost
  };
  /// In compact events, the thread that runs is left to be inferred.
  static constexpr int32_t kWhoeverRuns = -1;

  Timestamp ts;
  Kind kind{};
  uint8_t flags = 0;
  int16_t priority = 0;
  int32_t running = kWhoeverRuns;
  int32_t subject = 0;
  StringId name;
  StringId running_name;
  uint32_t value = 0;
};
static_assert(sizeof(FtraceRecord) == 32);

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

struct Bundle {
  uint64_t cpu = 0;
  uint64_t clock = 0;
  /// What that clock and CLOCK_BOOTTIME read at one moment, or 0.
  int64_t clock_reading = 0;
  int64_t boot_reading = 0;
  /// The time of the last event in the CPU's bundle before.
  uint64_t previous_end = 0;
  uint64_t latest_reading = 0;  // of its own events, also those that we do not read
  bool is_overrun = false;
  bool is_malformed = false;

  size_t first_record = 0;
  size_t records = 0;
  int64_t unread_events = 0;
  int64_t malformed_events = 0;
  std::string_view first_fault;
};

/// The bundles of a batch. In their records, `ts` is the reading of the bundle's clock, and a name
/// is the batch's own. A kRename or kOther has the position of its payload as its `value`.
class DecodedBundles {
 public:
  /// Returns its position.
  uint32_t add(std::string_view message);
  void clear();

  const Bundle& operator[](uint32_t position) const { return bundles_[position]; }
  std::span<const FtraceRecord> records_of(const Bundle& bundle) const {
    return std::span(records_).subspan(bundle.first_record, bundle.records);
  }
  /// The trace's id for a record's name. Throws BadPacket.
  StringId intern(StringId name, Context& context) {
    if (!name) return {};
    auto& [text, id] = names_[name.index()];
    return id ? id : id = context.text(text);
  }
  const WireField& payload_of(const FtraceRecord& record) const { return payloads_[record.value]; }

 private:
  void read_compact(std::string_view message);
  /// False for a kind that we do not read.
  bool read_event(std::string_view message);
  Timestamp note_reading(uint64_t reading);
  StringId name(std::string_view text);

  std::vector<Bundle> bundles_;
  std::vector<FtraceRecord> records_;
  std::vector<WireField> payloads_;
  std::vector<std::pair<std::string_view, StringId>> names_;
  HashMap<std::string_view, StringId> positions_;  // in `names_`
};

}  // namespace weft::pftrace
