#include "import/xrt/aie/tiles.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "base/error.h"
#include "import/xrt/aie/event_names.h"
#include "import/xrt/aie/frames.h"
#include "import/xrt/aie/functions.h"
#include "import/xrt/aie/packets.h"
#include "import/xrt/aie/timer.h"
#include "import/xrt/json_files.h"

namespace weft::xrt::aie {
namespace {

/// Pulses that repeat frames may add to a run, besides one for each byte of its streams.
constexpr int64_t kFreeRepeats = 1'000'000;

/// The packets of one device.
struct Array {
  std::map<Source, std::vector<uint8_t>> streams;
  std::map<Source, std::string> paths;
};

/// XRT's files end in _DEVICE_STREAM.txt. Any other file is a recording by itself.
std::string array_of(const std::string& path) {
  std::string name = plain_name(path);
  const size_t last = name.rfind('_');
  if (!name.starts_with("aie_trace_")) return name;
  const size_t before = name.rfind('_', last - 1);
  return name.substr(before + 1, last - before - 1);
}

/// Where each device has its own, the name ends in its number.
const std::string* file_for(const std::string& array, const std::vector<std::string>& paths) {
  const auto own = std::ranges::find_if(paths, [&](const std::string& path) {
    return std::filesystem::path(plain_name(path)).stem().string().ends_with("_" + array);
  });
  return own != paths.end() ? &*own : paths.empty() ? nullptr : &paths.front();
}

std::string label_of(const Source& source) {
  constexpr std::array kBefore = {"tile", "tile", "memory tile", "interface tile"};
  return fmt::format("{} {},{}{}", kBefore[static_cast<size_t>(source.module)], source.column,
                     source.row, source.module == Module::kMemory ? " memory" : "");
}

std::string name_of(const Function& function) {
  if (function.return_address) return fmt::format("function {:#x}", *function.return_address);
  if (function.call_address) return fmt::format("call at {:#x}", *function.call_address);
  return "function";
}

class ArrayWriter {
 public:
  ArrayWriter(StringId device, Config config, Timer timer, RunBuilder& run)
      : device_(device), config_(std::move(config)), timer_(std::move(timer)), run_(run) {}

  void add(const Array& array, int64_t& repeat_budget, std::vector<Core>& cores) {
    // A core's stream comes just before that of its memory module.
    for (const auto& [source, bytes] : array.streams) {
      const Source tile{source.column, source.row};
      if (tile != tile_) finish_tile(cores);
      tile_ = tile;
      where_ = fmt::format("{}: {}", array.paths.at(source), label_of(source));
      repeat_budget += std::ssize(bytes);
      add_stream(source, decode_frames(bytes, repeat_budget));
    }
    finish_tile(cores);
    run_.builder.add(timer_.describe(device_, cycles_));
    if (cycles_ && !timer_.is_synchronised()) {
      run_.note(
          "xrt_aie_unsynchronised", array.paths.begin()->second,
          fmt::format("they are shown from cycle 0, at a nominal {} MHz", timer_.megahertz()));
    }
  }

 private:
  void add_stream(const Source& source, Decoded decoded) {
    run_.builder.count("xrt_aie_sync_frame", decoded.sync_frames);
    if (decoded.skipped_bytes != 0) run_.note("xrt_aie_stream_damaged", where_);
    if (decoded.folded_repeats != 0) run_.note("xrt_aie_repeats_folded", where_);
    if (decoded.segments.size() > 1) run_.note("xrt_aie_stream_restarted", where_);
    const auto known = config_.find(source);
    const Slots slots = known == config_.end() ? Slots() : known->second;
    if (known == config_.end()) run_.note("xrt_aie_stream_unnamed", where_);

    const bool has_calls = !has_functions_ && std::ranges::count(slots, kCall) == 1 &&
                           std::ranges::count(slots, kReturn) == 1;
    bool has_addresses = false;
    for (size_t i = 0; i < decoded.segments.size(); ++i) {
      const Segment& segment = decoded.segments[i];
      if (segment.mode == Segment::Mode::kExecution) run_.note("xrt_aie_execution_trace", where_);
      has_addresses |= !segment.visits.empty();
      if (segment.pulses.empty()) continue;
      cycles_ = {std::min(segment.start, cycles_ ? cycles_->first : segment.start),
                 std::max(segment.end, cycles_ ? cycles_->second : segment.end)};
      add_pulses(source, segment, slots, has_calls);
      if (has_calls) add_functions(segment, slots, i);
    }
    if (has_addresses && source.module == Module::kCore) {
      addresses_ = {std::move(decoded.segments), slots, where_};
    }
  }

  Slice slice_between(Cycle begin, Cycle end) const {
    const Timestamp ts = timer_.time_of(begin);
    return {.ts = ts, .dur = std::max<Duration>(0, timer_.time_of(end) - ts)};
  }

  TrackId engine() {
    if (!core_.engine)
      core_.engine = run_.builder.engine_track(device_, run_.text(label_of(tile_)));
    return core_.engine;
  }

  TrackId side_track(const Source& source, std::string_view name) {
    return run_.side_track(device_, run_.text(fmt::format("{} {}", label_of(source), name)));
  }

  void add_pulses(const Source& source, const Segment& segment, const Slots& slots,
                  bool has_calls) {
    std::array<std::pair<StringId, TrackId>, 8> rows;
    const StringId category = run_.text("aie");
    for (const Pulse& pulse : segment.pulses) {
      const Event event = slots[pulse.slot];
      if (has_calls && (event == kCall || event == kReturn)) continue;
      auto& [name, track] = rows[pulse.slot];
      if (!track) {
        const std::string text = event.number == 0 ? fmt::format("slot {}", pulse.slot)
                                                   : aie::name_of(event, timer_.generation());
        name = run_.text(text);
        track =
            side_track(event.number != 0 && event.module == Module::kCore ? tile_ : source, text);
      }
      Slice slice = slice_between(pulse.begin, pulse.end);
      slice.name = name;
      slice.category = category;
      slice.track_id = track;
      slice.incomplete = pulse.incomplete;
      if (pulse.count > 1) slice.arg_set_id = run_.args({{"pulses", int64_t{pulse.count}}});
      run_.builder.add(slice);
      if (const StallKind kind = stall_kind_of(event);
          kind != StallKind::kUnknown && pulse.count == 1) {
        core_.stalls.push_back({slice.ts, slice.dur, engine(), {}, kind});
      }
    }
  }

  void add_functions(const Segment& segment, const Slots& slots, size_t position) {
    has_functions_ = true;
    std::span<const Visit> visits;
    if (position < addresses_.segments.size()) visits = addresses_.segments[position].visits;
    const Functions functions = find_functions(segment, slots, visits, addresses_.slots);
    if (functions.lost_step) run_.note("xrt_aie_addresses_out_of_step", where_);
    run_.builder.count("xrt_aie_return_without_call", functions.returns_without_call);

    size_t next_kernel = 0;
    for (size_t i = 0; i < functions.all.size(); ++i) {
      const Function& function = functions.all[i];
      // The main loop lasts while the core waits for work, and so is no busy time.
      const bool is_main = i == next_kernel && function.inner_calls > 1 &&
                           2 * function.inner_calls > functions.all.size();
      Slice slice = slice_between(function.begin, function.end);
      slice.name = run_.text(name_of(function));
      slice.category = run_.text("function");
      slice.track_id = is_main ? side_track(tile_, "main") : engine();
      slice.incomplete = function.incomplete;
      if (function.call_address) {
        slice.arg_set_id = run_.args({{"call_address", int64_t{*function.call_address}}});
      }
      const SliceId id = run_.builder.add(slice);
      if (i != next_kernel) continue;
      next_kernel += is_main ? 1 : 1 + function.inner_calls;
      if (!is_main) core_.kernels.push_back(id);
    }
  }

  void finish_tile(std::vector<Core>& cores) {
    if (!addresses_.segments.empty() && !has_functions_)
      run_.note("xrt_aie_addresses_unused", addresses_.where);
    addresses_ = {};
    has_functions_ = false;
    if (!core_.engine) return;
    core_.is_synchronised = timer_.is_synchronised();
    std::ranges::stable_sort(core_.kernels, {}, [&](SliceId id) { return run_.begin_of(id); });
    std::ranges::stable_sort(core_.stalls, {}, &Stall::ts);
    cores.push_back(std::exchange(core_, {}));
  }

  struct AddressStream {
    std::vector<Segment> segments;
    Slots slots;
    std::string where;
  };

  StringId device_;
  Config config_;
  Timer timer_;
  RunBuilder& run_;
  std::optional<std::pair<Cycle, Cycle>> cycles_;
  // Of the tile at hand.
  Source tile_;
  std::string where_;
  Core core_;
  AddressStream addresses_;
  bool has_functions_ = false;
};

Config config_from(const std::string* path, RunBuilder& run) {
  if (path == nullptr) return {};
  try {
    return read_aie_config(*path);
  } catch (const Error& error) {
    run.note("xrt_aie_config_unreadable", *path, error.what());
    return {};
  }
}

}  // namespace

std::vector<Core> add_tiles(const RunFiles& files, RunBuilder& run) {
  std::map<std::string, Array> arrays;
  if (files.aie_packets.empty() && !files.aie_timestamps.empty()) arrays[""];
  for (const auto& [path, kind] : files.aie_packets) {
    Array& array = arrays[array_of(path)];
    const Encoding encoding = kind == FileKind::kAieText ? Encoding::kText : Encoding::kRaw;
    for (const auto& [source, bytes] : read_packets(path, encoding, run.builder)) {
      std::vector<uint8_t>& stream = array.streams[source];
      stream.insert(stream.end(), bytes.begin(), bytes.end());
      array.paths.emplace(source, path);
    }
  }

  std::vector<Core> cores;
  int64_t repeat_budget = kFreeRepeats;
  for (const auto& [name, array] : arrays) {
    const std::string* timestamps = file_for(name, files.aie_timestamps);
    ArrayWriter writer(run.text(arrays.size() == 1 ? "AI Engine" : "AI Engine " + name),
                       config_from(file_for(name, files.aie_configs), run),
                       timestamps == nullptr ? Timer() : Timer::read(*timestamps, run.builder),
                       run);
    writer.add(array, repeat_budget, cores);
  }
  return cores;
}

}  // namespace weft::xrt::aie
