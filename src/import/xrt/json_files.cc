#include "import/xrt/json_files.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <span>
#include <string_view>

#include "base/error.h"
#include "base/text.h"
#include "import/common/input.h"
#include "import/common/limits.h"
#include "import/xrt/cells.h"

namespace weft::xrt {
namespace {

using nlohmann::json;

/// XRT deletes every empty string from the runtime config, which leaves `[ , ]` and `"key": ,`.
std::string with_holes_filled(std::string_view text) {
  std::string whole;
  size_t depth = 0;
  char previous = 0;
  bool in_string = false;
  bool is_escaped = false;
  for (const char c : text) {
    if (in_string) {
      in_string = c != '"' || is_escaped;
      is_escaped = c == '\\' && !is_escaped;
    } else if (c != ' ' && c != '\t' && c != '\r' && c != '\n') {
      const bool closes = c == ']' || c == '}';
      const bool awaits_value = previous == ':' || previous == ',' || (previous == '[' && !closes);
      if (awaits_value && (closes || c == ',')) whole += "null";
      if (closes && depth > 0) --depth;
      if ((c == '[' || c == '{') && ++depth > limits::kNesting) {
        throw Error(fmt::format("nested deeper than the limit of {}", limits::kNesting));
      }
      in_string = c == '"';
      previous = c;
    }
    whole += c;
  }
  return whole;
}

json parse_file(const std::string& path) {
  Input input(path);
  input.decode_text();
  const std::string_view text = input.peek(limits::kEventBytes + 1);
  if (text.size() > limits::kEventBytes) {
    throw Error("larger than the limit of " + format_size(limits::kEventBytes));
  }
  try {
    return json::parse(with_holes_filled(to_utf8(text)));
  } catch (const json::parse_error& error) {
    throw Error(fmt::format("not valid JSON near byte {}", error.byte));
  } catch (const json::exception&) {
    throw Error("a number is out of range");
  }
}

/// Null if there is none.
const json& member(const json& object, const char* key) {
  static const json kNull;
  const auto found = object.find(key);
  return found == object.end() ? kNull : *found;
}

std::span<const json> items(const json& list) {
  if (!list.is_array()) return {};
  return list.get_ref<const json::array_t&>();
}

std::string text_of(const json& value) { return value.is_string() ? value.get<std::string>() : ""; }

/// A run summary has its numbers in quotes.
std::optional<int64_t> integer_of(const json& value) {
  return value.is_number_integer() ? value.get<int64_t>() : parse_as<int64_t>(text_of(value));
}

aie::Slots slots_of(const json& unit, aie::Module module) {
  aie::Slots slots{};
  const std::span<const json> events = items(member(unit, "traced_events"));
  for (size_t i = 0; i < std::min(slots.size(), events.size()); ++i) {
    slots[i] = {module, integer_of(events[i]).value_or(0)};
  }
  return slots;
}

/// A memory module traces its core's events by way of broadcast channels.
void resolve_broadcasts(aie::Slots& slots, const json& core) {
  constexpr int64_t kFirstChannel = 107;
  const std::span<const json> sources =
      items(member(member(core, "BroadcastTraceConfig"), "internal_events_broadcast"));
  for (aie::Event& slot : slots) {
    if (slot.number < kFirstChannel || slot.number - kFirstChannel >= std::ssize(sources)) continue;
    const int64_t source = integer_of(sources[slot.number - kFirstChannel]).value_or(0);
    if (source != 0) slot = {aie::Module::kCore, source};
  }
}

void add_tiles(const json& lists, aie::Config& config) {
  using aie::Module;
  const auto add = [&](const json& tile, const json& unit, Module module) -> aie::Slots& {
    const aie::Source source{integer_of(member(tile, "column")).value_or(-1),
                             integer_of(member(tile, "row")).value_or(0), module};
    return config[source] = slots_of(unit, module);
  };
  for (const json& tile : items(member(lists, "TileTraceConfig"))) {
    const json& core = member(tile, "core_trace_config");
    add(tile, core, Module::kCore);
    resolve_broadcasts(add(tile, member(tile, "memory_trace_config"), Module::kMemory), core);
  }
  for (const json& tile : items(member(lists, "MemTileTraceConfig"))) {
    add(tile, tile, Module::kMemoryTile);
  }
  for (const json& tile : items(member(lists, "InterfaceTileTraceConfig"))) {
    add(tile, tile, Module::kInterface);
  }
}

}  // namespace

RunSummary read_run_summary(const std::string& path) {
  const json root = parse_file(path);
  const json& generation = member(root, "generation");
  RunSummary summary{.pid = integer_of(member(generation, "PID")),
                     .written_ms = integer_of(member(generation, "timestamp")).value_or(0)};
  for (const json& file : items(member(root, "files"))) {
    RunSummary::Entry entry{text_of(member(file, "name")), text_of(member(file, "type"))};
    if (!entry.name.empty()) summary.files.push_back(std::move(entry));
  }
  return summary;
}

aie::Config read_aie_config(const std::string& path) {
  const json root = parse_file(path);
  aie::Config config;
  for (const json& entry : items(member(root, "EventTraceConfigs"))) {
    add_tiles(member(entry, "TraceConfig"), config);
  }
  return config;
}

}  // namespace weft::xrt
