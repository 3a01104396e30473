#include "config/xrt/tiles.h"

#include <fmt/core.h>

#include <algorithm>

#include "config/values.h"

namespace weft {
namespace {

struct MetricSet {
  std::string_view name;
  uint32_t stalls;
};

constexpr MetricSet kMetricSets[] = {
    {"functions", 0},
    {"partial_stalls", kStreamStalls | kLockStalls},
    {"functions_partial_stalls", kStreamStalls | kLockStalls},
    {"all_stalls", kAllStalls},
    {"functions_all_stalls", kAllStalls},
    {"all_dma", 0},
    {"all_stalls_dma", kAllStalls},
    {"all_stalls_s2mm", kAllStalls},
    {"all_stalls_mm2s", kAllStalls},
    {"s2mm_channels", 0},
    {"mm2s_channels", 0},
    {"s2mm_channels_stalls", kAllStalls},
    {"mm2s_channels_stalls", kAllStalls},
    {"execution", 0},
    {"off", 0},
};

/// A narrower one wins, wherever it stands in the list.
enum class Reach { kAll, kRange, kTile };

struct Selection {
  Reach reach = Reach::kAll;
  TileRange tiles;
  MetricSet set = kMetricSets[0];
  int line = 1;
};

/// "{2,3}"
std::optional<std::pair<uint16_t, uint16_t>> to_tile(std::string_view text) {
  if (!text.starts_with('{') || !text.ends_with('}')) return std::nullopt;
  const auto parts = split(text.substr(1, text.size() - 2), ',');
  if (parts.size() != 2) return std::nullopt;
  const auto column = to_number(parts[0]);
  const auto row = to_number(parts[1]);
  if (!column || !row || std::max(*column, *row) > UINT16_MAX) return std::nullopt;
  return std::pair{static_cast<uint16_t>(*column), static_cast<uint16_t>(*row)};
}

bool is_all(std::string_view field) { return to_lower(field) == "all"; }

/// `fields` are those before the set. UG1076's example has "all" twice.
std::optional<Selection> to_selection(std::span<const std::string_view> fields) {
  if (fields.empty() || fields.size() > 2) return std::nullopt;
  if (std::ranges::all_of(fields, is_all)) return Selection{};
  const auto first = to_tile(fields.front());
  const auto last = to_tile(fields.back());
  if (!first || !last || last->first < first->first || last->second < first->second) {
    return std::nullopt;
  }
  return Selection{fields.size() == 1 ? Reach::kTile : Reach::kRange,
                   {first->first, first->second, last->first, last->second}};
}

MetricSet find_set(Ini& ini, const IniSetting& item, std::string_view name) {
  const auto* found = std::ranges::find(kMetricSets, to_lower(name), &MetricSet::name);
  if (found != std::end(kMetricSets)) return *found;
  std::vector<std::string_view> names;
  for (const MetricSet& set : kMetricSets) names.push_back(set.name);
  ini.warn_of_value(item, "the set " + list_choices(names), "taken as functions");
  return kMetricSets[0];
}

void read_selections(Ini& ini, const std::string& key, bool by_graph,
                     std::vector<Selection>& selections) {
  const IniSetting* setting = ini.find("aie_trace_settings." + key);
  if (setting == nullptr) return;
  for (const std::string_view text : split(setting->value, ';')) {
    const IniSetting item{key, std::string(text), setting->line};
    const std::vector<std::string_view> fields = split(text, ':');
    const auto where = std::span(fields).first(fields.empty() ? 0 : fields.size() - 1);
    std::optional<Selection> selection = to_selection(where);
    if (!selection && by_graph && where.size() == 2) {
      // A program's engines do not say which graph or kernel they belong to.
      const bool off = to_lower(fields.back()) == "off";
      ini.warn_of_value(item,
                        "all:all:SET, or tile_based_aie_tile_metrics, as Weft knows no graphs",
                        off ? "it is ignored" : "taken for all tiles");
      if (off) continue;
      selection.emplace();
    } else if (!selection) {
      ini.warn_of_value(item, by_graph
                                  ? "GRAPH:KERNEL:SET"
                                  : "all:SET, {COLUMN,ROW}:SET, or {COLUMN,ROW}:{COLUMN,ROW}:SET "
                                    "with the lowest first");
      continue;
    }
    selection->set = find_set(ini, item, fields.back());
    selection->line = setting->line;
    selections.push_back(*selection);
  }
}

}  // namespace

void select_tiles(Ini& ini, CaptureConfig& config) {
  std::vector<Selection> selections;
  read_selections(ini, "graph_based_aie_tile_metrics", true, selections);
  read_selections(ini, "tile_based_aie_tile_metrics", false, selections);
  std::ranges::stable_sort(selections, {}, &Selection::reach);

  const auto enables = [](const Selection& selection) { return selection.set.name != "off"; };
  config.add_engine_rule({std::ranges::none_of(selections, enables), TileRange()});
  for (const Selection& selection : selections) {
    at_place(ini.file().place(selection.line),
             [&] { config.add_engine_rule({enables(selection), selection.tiles}); });
    config.stall_kinds |= selection.set.stalls;
  }
}

}  // namespace weft
