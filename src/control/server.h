#pragma once

#include <string>
#include <vector>

#include "config/device_config.h"
#include "control/access.h"

namespace weft::control {

struct ServerOptions {
  /// In the order of their ids.
  std::vector<DeviceAddress> devices;
  std::string output_folder = default_output_folder();
  /// With port 0, any that is free.
  Endpoint endpoint;
  std::string token_file = default_token_file();
  std::string group;
  std::string certificate_file;
  std::string key_file;
};

/// Serves until a signal asks it to stop.
void serve(const ServerOptions& options);

}  // namespace weft::control
