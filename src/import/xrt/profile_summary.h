// What summary.csv knows and the traces do not.
#pragma once

#include <cstdint>
#include <set>
#include <string>

namespace weft::xrt {

struct ProfileSummary {
  std::string application;
  std::set<std::string> devices;
  std::set<std::string> kernels;
  /// The first whose trace buffer filled up; empty if none did.
  std::string full_device;
  /// How many more executions the hardware counted than the device trace saw.
  int64_t missed_executions = 0;
};

ProfileSummary read_profile_summary(const std::string& path);

}  // namespace weft::xrt
