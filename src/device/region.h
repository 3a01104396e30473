// What a device says about itself.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/units.h"
#include "device/memory.h"
#include "format/region.h"

namespace weft::device {

/// One use of a macro in the firmware.
struct Site {
  uint16_t id = 0;
  format::RecordType type{};
  format::SiteState state{};
  /// Of a log: its source and its format.
  std::string category;
  std::string name;
  bool has_narrow_long = false;

  bool is_log() const { return type == format::RecordType::kLog; }
};

/// What stays the same while a core runs one firmware. All that it points to is within its area.
struct Core {
  uint32_t number = 0;
  std::string name;
  format::CoreRole role{};
  uint32_t key = 0;
  /// False if the key says that the rest has been damaged.
  bool is_intact = false;
  /// In order of id, and without those that were compiled away.
  std::vector<Site> sites;
  /// The same, as kEventName notes.
  std::vector<format::Word> names;

  uint32_t gate_count = 0;
  uint32_t slot_words = 0;
  uint32_t live_slots = 0;
  uint32_t most_slots = 0;
  uint64_t status_offset = 0;
  uint64_t slots_offset = 0;

  uint64_t orders_offset() const { return status_offset + format::kLineBytes; }
  uint64_t wanted_gates_offset() const { return orders_offset() + format::kLineBytes; }
  uint64_t slot_bytes() const { return slot_words * sizeof(format::Word); }
};

struct Catalogue {
  std::string name;
  std::string firmware;
  uint64_t ticks_per_second = 0;
  uint32_t timer_bits = 0;
  /// Those that have started, in order.
  std::vector<std::shared_ptr<const Core>> cores;

  /// With no cores yet. `name` replaces the firmware's, unless it is empty.
  static Catalogue of(const format::RegionHeader& header, const std::string& name);

  /// What qaic-trace-ctl calls the core: system_proc or neural_proc_N.
  std::string subsystem_of(const Core& core) const;
  /// For all cores together.
  uint64_t trace_bytes() const;
  /// At the declared rate, and never so long that a few cannot be added.
  Duration ns_of(uint64_t ticks) const;
};

/// Throws for one of a newer version.
bool is_sound(const format::RegionHeader& header, const std::string& path);

/// The first sound header from that offset on.
std::optional<uint64_t> find_region(const File& file, uint64_t from);

/// Null if it has not started, or makes no sense.
std::shared_ptr<const Core> read_core(const Memory& memory, const format::RegionHeader& header,
                                      uint32_t number);

/// With the cores that are intact.
Catalogue read_catalogue(const Memory& memory, const std::string& name);

}  // namespace weft::device
