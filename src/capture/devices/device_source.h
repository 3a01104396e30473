// A device's cores as a source of a capture.
#pragma once

#include <functional>
#include <memory>

#include "capture/capture_report.h"
#include "capture/devices/link.h"
#include "capture/host_clock.h"
#include "capture/system/system_source.h"
#include "config/capture_config.h"

namespace weft {

struct DeviceContext {
  HostClock& clock;
  CaptureReport& report;
  /// Gives a stream to that source, or to a new one for 0.
  std::function<std::unique_ptr<SourceStream>(uint32_t source)> open_stream;
  std::function<void(const std::string&)> tell;
};

/// Takes control of the devices of `config`, and gives each a name of its own. Throws if one is not
/// there, is busy, or lacks what the config names. `report` learns which rules have matched.
std::vector<std::shared_ptr<DeviceLink>> link_devices(const CaptureConfig& config,
                                                      const format::Announcement& announcement,
                                                      const DeviceContext& context);

/// Begins a session on the device, which lasts as long as the source.
std::unique_ptr<SystemSource> start_device_source(std::shared_ptr<DeviceLink> link,
                                                  const CaptureConfig& config,
                                                  const DeviceContext& context);

/// Writes what the device still holds for a killed recorder, and lets it go. False if it is gone,
/// or another has it. `last_crc_of` gives the checksum of a source's last chunks in the file.
bool rescue_device_events(const DeviceAddress& address, const DeviceContext& context,
                          const std::function<uint32_t(uint32_t source)>& last_crc_of);

}  // namespace weft
