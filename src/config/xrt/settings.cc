// What the keys of xrt.ini mean to Weft.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "config/dialects.h"
#include "config/values.h"
#include "config/xrt/ini.h"
#include "config/xrt/tiles.h"

namespace weft {
namespace {

std::string debug(std::string_view key) { return fmt::format("debug.{}", key); }
std::string aie(std::string_view key) { return fmt::format("aie_trace_settings.{}", key); }

void set_category(CaptureConfig& config, std::string_view category, bool enable) {
  config.event_rules.push_back({enable, fmt::format("{}:*", category), true});
}

/// Reads every key, so that none of them counts as ignored.
bool any_flag(Ini& ini, std::initializer_list<std::string_view> keys) {
  return std::ranges::count_if(keys, [&](auto key) { return ini.flag(debug(key)); }) != 0;
}

void apply_host(Ini& ini, CaptureConfig& config) {
  const bool host = ini.flag(debug("host_trace"));
  const bool opencl = any_flag(ini, {"opencl_trace", "lop_trace"}) || host;
  const bool native = any_flag(ini, {"native_xrt_trace", "xrt_trace"}) || host;
  set_category(config, "opencl", opencl);
  set_category(config, "xrt", native);
  set_category(config, "host", opencl || native);
}

void apply_device(Ini& ini, CaptureConfig& config) {
  const bool device =
      ini.choice(debug("device_trace"), {"off", "fine", "coarse", "accel"}) != "off";
  set_category(config, "device", device);
  config.engine_rules = {{device, "*"}};
  config.stall_kinds = 0;

  const std::string_view stalls =
      ini.choice(debug("stall_trace"), {"off", "dataflow", "memory", "pipe", "all"});
  if (stalls == "off") return;
  if (!device) return ini.ignore(debug("stall_trace"), "it needs device_trace");
  config.stall_kinds = stalls == "all"      ? kAllStalls
                       : stalls == "memory" ? kMemoryStalls
                                            : kStreamStalls;
}

void apply_tiles(Ini& ini, CaptureConfig& config) {
  const bool tiles = ini.flag(debug("aie_trace"));
  set_category(config, "aie", tiles);
  set_category(config, "tile", tiles);
  for (const std::string_view by : {"tile", "graph"}) {
    const auto key = [&](auto kind) {
      return aie(fmt::format("{}_based_{}_tile_metrics", by, kind));
    };
    for (const char* kind : {"memory", "interface"}) {
      ini.ignore(key(kind), "Weft's tiles have no kinds; tile_based_aie_tile_metrics chooses all");
    }
    if (!tiles) ini.ignore(key("aie"), "it needs aie_trace = true");
  }
  if (tiles) {
    select_tiles(ini, config);
  } else {
    config.add_engine_rule({false, TileRange()});
  }
}

std::optional<Duration> period(Ini& ini, const std::string& name, Duration unit) {
  const auto count = ini.number(name);
  return count ? std::optional(std::max(*count * unit, kMillisecond)) : std::nullopt;
}

/// XRT never drops host events, and they share Weft's buffer with the devices', so it streams
/// whether or not the file asks for offloading.
void apply_offload(Ini& ini, CaptureConfig& config) {
  const uint64_t bytes =
      ini.size(debug("trace_buffer_size")).value_or(0) + ini.size(aie("buffer_size")).value_or(0);
  if (bytes != 0) config.buffer_bytes = std::max(bytes, kMinBufferBytes);

  auto device_period = period(ini, debug("trace_buffer_offload_interval_ms"), kMillisecond);
  if (ini.flag(debug("continuous_trace"))) {
    config.mode = BufferMode::kStream;
    if (!device_period) device_period = 10 * kMillisecond;
  }
  const auto tile_period = period(ini, aie("buffer_offload_interval_us"), kMicrosecond);
  config.drain_period = shorter(config.drain_period, shorter(device_period, tile_period));
  config.flush_period = shorter(period(ini, debug("trace_file_dump_interval_s"), kSecond),
                                period(ini, aie("file_dump_interval_s"), kSecond))
                            .value_or(config.flush_period);

  for (const char* key : {"periodic_offload", "reuse_buffer", "enable_system_timeline"}) {
    if (!ini.flag(aie(key), true)) ini.ignore(aie(key), "for Weft it is always true");
  }
}

std::optional<Condition> start_by_time(Ini& ini) {
  const IniSetting* setting = ini.find(aie("start_time"));
  if (setting == nullptr) return std::nullopt;
  const bool in_cycles = setting->value.find_first_not_of("0123456789.") == std::string::npos;
  try {
    const Duration delay = parse_duration(setting->value + (in_cycles ? "ns" : ""));
    if (delay == 0) return std::nullopt;
    if (in_cycles) ini.warn_of_value(*setting, "s, ms, us or ns", "taken as cycles at 1 GHz");
    return Condition{Condition::Kind::kTime, static_cast<uint64_t>(delay)};
  } catch (const UsageError&) {
    ini.warn_of_value(*setting, "a number with s, ms, us or ns");
    return std::nullopt;
  }
}

void apply_start(Ini& ini, CaptureConfig& config) {
  const std::string_view type =
      ini.choice(aie("start_type"), {"time", "iteration", "kernel_event0"});
  if (type != "time") ini.ignore(aie("start_time"), "it needs start_type = time");
  if (type != "iteration") ini.ignore(aie("start_iteration"), "it needs start_type = iteration");

  if (type == "iteration") {
    config.start_on = {Condition::Kind::kFrame, ini.number(aie("start_iteration")).value_or(1)};
  } else if (type == "kernel_event0") {
    config.start_on = {Condition::Kind::kEvent, 1, "*:event0"};
  } else if (const auto start = start_by_time(ini)) {
    config.start_on = start;
  }
}

void apply_directory(Ini& ini, CaptureConfig& config) {
  const IniSetting* folder = ini.find(debug("profiling_directory"));
  if (folder == nullptr || folder->value.empty()) return;
  config.output = folder->value / std::filesystem::path(config.output).filename();
  config.make_output_folder = true;
}

}  // namespace

void apply_xrt_ini(ConfigFile& file, CaptureConfig& config) {
  Ini ini(file);
  apply_host(ini, config);
  apply_device(ini, config);
  apply_tiles(ini, config);
  apply_offload(ini, config);
  apply_start(ini, config);
  apply_directory(ini, config);
  ini.warn_of_unused();
}

}  // namespace weft
