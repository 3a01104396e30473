#include "import/xrt/profile_summary.h"

#include <map>

#include "import/common/line_source.h"
#include "import/xrt/cells.h"

namespace weft::xrt {
namespace {

/// By "device|compute unit".
using Counts = std::map<std::string, int64_t>;

/// The summary alone puts the device's number after its name.
std::string as_in_traces(std::string_view device) {
  const size_t dash = device.rfind('-');
  const bool is_numbered = dash != device.npos && parse_as<int64_t>(device.substr(dash + 1));
  return std::string(is_numbered ? device.substr(0, dash) : device);
}

int64_t parse_count(std::string_view text) { return parse_as<uint32_t>(text).value_or(0); }

void read_unit_row(Cells cells, ProfileSummary& summary, Counts& counted) {
  const std::string unit = std::string(cells.next()) + '|';
  int64_t& calls = counted[unit + std::string(cells.next())];
  summary.kernels.emplace(cells.next());
  cells.next();  // global work size
  cells.next();  // local work size
  calls += parse_count(cells.next());
}

void read_guidance(Cells cells, ProfileSummary& summary, Counts& traced) {
  const std::string_view parameter = cells.next();
  const std::string_view element = cells.next();
  const std::string_view value = cells.next();
  if (parameter == "CU_CALLS") traced[std::string(element)] += parse_count(value);
  if (parameter == "KERNEL_COUNT") summary.kernels.emplace(element);
  if (parameter == "TRACE_BUFFER_FULL" && equals_ignoring_case(value, "true") &&
      summary.full_device.empty()) {
    summary.full_device = as_in_traces(element);
  }
}

}  // namespace

ProfileSummary read_profile_summary(const std::string& path) {
  constexpr std::string_view kApplication = "Profiled application: ";
  constexpr std::string_view kDevices = "Target devices: ";
  ProfileSummary summary;
  Counts counted;
  Counts traced;
  Input input(path);
  LineSource lines(input);
  bool in_units = false;
  while (const auto raw = lines.next()) {
    const std::string_view line = without_padding(*raw);
    if (line.starts_with(kApplication)) {
      summary.application = line.substr(kApplication.size());
    } else if (line.starts_with(kDevices)) {
      for (Cells cells(line.substr(kDevices.size())); !cells.rest().empty();) {
        summary.devices.insert(as_in_traces(cells.next()));
      }
    } else if (line.find(',') == line.npos) {
      in_units = line == "Compute Unit Utilization";
    } else if (!in_units) {
      read_guidance(Cells(line), summary, traced);
    } else if (!line.starts_with("Device,")) {
      read_unit_row(Cells(line), summary, counted);
    }
  }
  for (const auto& [unit, seen] : traced) {
    summary.missed_executions += std::max<int64_t>(0, counted[unit] - seen);
  }
  return summary;
}

}  // namespace weft::xrt
