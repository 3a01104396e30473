#include "trace/clock_uses.h"

#include <charconv>
#include <optional>
#include <set>

namespace weft {
namespace {

constexpr std::string_view kDeviceUser = "device ";
constexpr std::string_view kCpuUser = "cpu ";
constexpr std::string_view kProcessUser = "process";

std::optional<ClockUse> use_stated_by(const Metadata& fact, const StringPool& strings) {
  const std::string_view key = strings[fact.name];
  const std::string_view user = strings[fact.value];
  if (!key.starts_with(kOnClockKey)) return std::nullopt;
  ClockUse use{.clock = strings.find(key.substr(kOnClockKey.size()))};
  if (user == kProcessUser) use.process = fact.upid;
  if (user.starts_with(kDeviceUser)) use.device = strings.find(user.substr(kDeviceUser.size()));
  if (user.starts_with(kCpuUser)) {
    uint16_t cpu = 0;
    const char* end = user.data() + user.size();
    if (std::from_chars(user.data() + kCpuUser.size(), end, cpu).ec == std::errc())
      use.cpu = CpuId(cpu);
  }
  return use;
}

/// The device with the longest name that is the first words of `name`.
StringId device_named_in(std::string_view name, const Trace& trace,
                         std::span<const StringId> devices) {
  for (size_t length = name.size(); length != std::string_view::npos; length = name.rfind(' ')) {
    name = name.substr(0, length);
    const StringId start = trace.strings.find(name);
    if (std::ranges::binary_search(devices, start)) return start;
  }
  return {};
}

}  // namespace

std::vector<ClockUse> clock_uses_of(const Trace& trace) {
  std::set<StringId> inexact;
  for (const Clock clock : trace.clocks.rows()) {
    if (clock.error_ns != MaybeInt(0)) inexact.insert(clock.name);
  }
  if (inexact.empty()) return {};

  std::vector<ClockUse> uses;
  std::set<StringId> unstated = inexact;
  for (const Metadata fact : trace.metadata.rows()) {
    const std::optional<ClockUse> use = use_stated_by(fact, trace.strings);
    if (!use || !inexact.contains(use->clock)) continue;
    unstated.erase(use->clock);
    // What it names may have been left out of the trace.
    if (!use->is_of_any_device()) uses.push_back(*use);
  }
  const std::vector<StringId> devices = devices_of(trace);
  for (const StringId clock : unstated) {
    uses.push_back(
        {.clock = clock, .device = device_named_in(trace.strings[clock], trace, devices)});
  }
  return uses;
}

Metadata fact_of(const ClockUse& use, StringPool& strings) {
  const std::string user = use.device ? std::string(kDeviceUser).append(strings[use.device])
                           : use.cpu  ? std::string(kCpuUser) + std::to_string(use.cpu.index())
                                      : std::string(kProcessUser);
  const std::string key = std::string(kOnClockKey).append(strings[use.clock]);
  return {strings.intern(key), strings.intern(user), use.process};
}

std::vector<StringId> devices_of(const Trace& trace) {
  std::set<StringId> devices;
  for (const StringId device : trace.tracks.column<&Track::device>()) {
    if (device) devices.insert(device);
  }
  return {devices.begin(), devices.end()};
}

}  // namespace weft
