// Which devices to record, and what of them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weft {

/// Where a firmware's region is.
struct DeviceAddress {
  /// Replaces the one that the firmware gives, unless it is empty.
  std::string name;
  std::string path;
  std::optional<uint64_t> offset;
  std::optional<uint64_t> size;

  /// [NAME=]PATH[:OFFSET[:SIZE]]. Throws UsageError.
  static DeviceAddress parse(std::string_view text);
  /// For `parse`, from any folder.
  std::string text() const;
};

struct DeviceSink {
  enum Kind : uint8_t { kEtb, kEtr, kPcie };

  Kind kind = kPcie;
  /// For all cores together; 0 for as much as the device has.
  uint64_t bytes = 0;
  bool circular = true;

  /// The events stay on the device until the end.
  bool needs_read() const { return kind != kPcie; }
  /// "etr of 8.0 MiB, circular"
  std::string text() const;
};

/// A name that only the device can check, and where the user gave it.
struct PlacedName {
  std::string text;
  std::string place;
};

/// On those cores, these events are on and the rest off.
struct CoreEventRule {
  std::vector<PlacedName> subsystems;
  std::vector<PlacedName> events;
};

struct CoreLogRule {
  std::vector<PlacedName> subsystems;
  PlacedName source;
  /// A weft_level.
  std::optional<int> lowest_level;
  /// They go to a follower, and not to the trace.
  std::optional<bool> is_live;
};

struct DeviceConfig {
  std::vector<DeviceAddress> addresses;
  /// Without one, devices follow the capture's mode.
  std::optional<DeviceSink> sink;
  /// Later ones win.
  std::vector<CoreEventRule> event_rules;
  std::vector<CoreLogRule> log_rules;
  /// Unless a rule says otherwise.
  bool logs_are_live = false;
};

}  // namespace weft
