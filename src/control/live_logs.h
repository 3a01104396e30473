#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"
#include "capture/devices/link.h"
#include "device/ring_reader.h"

namespace weft::control {

struct LogLine {
  std::string core;
  Duration device_ns = 0;
  std::string source;
  std::string_view level;
  std::string message;
  bool follows_gap = false;
};

/// Follows the live rings of a device's cores, and formats their logs. It leaves no mark there, so
/// any number can.
class LiveLogs {
 public:
  /// Passes over what is there already.
  explicit LiveLogs(std::shared_ptr<DeviceLink> link);

  /// What is new, in order of time.
  std::vector<LogLine> read();

 private:
  struct Cursor {
    std::shared_ptr<const device::Core> core;
    device::RingReader reader;
    /// How much of that chunk has been read.
    uint32_t chunk;
    size_t words = 0;
  };

  void read_chunk(Cursor& cursor, const device::RingReader::Chunk& chunk,
                  std::vector<LogLine>& lines) const;

  std::shared_ptr<DeviceLink> link_;
  /// By the core's number.
  std::map<uint32_t, Cursor> cursors_;
};

}  // namespace weft::control
