// What the server knows, as the protocol's messages.
#pragma once

#include "control/served_device.h"
#include "weft_control.pb.h"

namespace weft::control {

v1::DeviceStatus::State describe(ServedDevice::State state);
v1::ListReply::Device describe(const device::Catalogue& catalogue);
void fill_status(const ServedDevice& device, v1::DeviceStatus& status);
/// Those that are new.
void add_lines(ServedDevice::Follower& follower, v1::LogBatch& batch);

}  // namespace weft::control
