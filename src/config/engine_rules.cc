#include "config/engine_rules.h"

#include "config/values.h"

namespace weft {
namespace {

/// Commas between brackets belong to a name, as in "tile(2,3)".
std::vector<std::string_view> split_outside_brackets(std::string_view list) {
  std::vector<std::string_view> items;
  size_t start = 0;
  int depth = 0;
  for (size_t i = 0; i <= list.size(); ++i) {
    if (i == list.size() || (list[i] == ',' && depth <= 0)) {
      const std::string_view item = trim(list.substr(start, i - start));
      if (!item.empty()) items.push_back(item);
      start = i + 1;
    } else if (list[i] == '(' || list[i] == '[') {
      ++depth;
    } else if (list[i] == ')' || list[i] == ']') {
      --depth;
    }
  }
  if (items.empty()) throw UsageError("the list is empty");
  return items;
}

/// Takes "0", "0:3", "1", or "2", "3", from the front of `items`, whose first is `column`.
TileRange take_tiles(std::string_view column, std::span<const std::string_view>& items) {
  const auto coordinate = [](std::string_view text) {
    const auto number = to_number(text);
    if (!number || *number > UINT16_MAX) {
      throw UsageError("give a tile as COLUMN,ROW and a range as 0,0:3,1, with numbers to 65535");
    }
    return static_cast<uint16_t>(*number);
  };
  const auto take = [&] {
    if (items.empty()) return std::string_view();
    const std::string_view item = items.front();
    items = items.subspan(1);
    return item;
  };
  const std::string_view middle = take();
  const size_t colon = middle.find(':');
  TileRange tiles{coordinate(column), coordinate(middle.substr(0, colon))};
  const bool single = colon == std::string_view::npos;
  tiles.last_column = single ? tiles.first_column : coordinate(middle.substr(colon + 1));
  tiles.last_row = single ? tiles.first_row : coordinate(take());
  if (tiles.last_column < tiles.first_column || tiles.last_row < tiles.first_row) {
    throw UsageError("a range of tiles is empty; put its lowest column and row first");
  }
  return tiles;
}

}  // namespace

std::vector<EngineRule> parse_engine_rules(std::string_view list) {
  const std::vector<std::string_view> all_items = split_outside_brackets(list);
  std::vector<EngineRule> rules;
  for (std::span items = all_items; !items.empty();) {
    const bool enable = !items.front().starts_with('-');
    const std::string_view name = trim(items.front().substr(enable ? 0 : 1));
    items = items.subspan(1);
    if (name.empty()) throw UsageError("\"-\" needs the engines to leave out, as in -dma*");
    if (to_number(name)) {
      rules.push_back({enable, take_tiles(name, items)});
    } else {
      rules.push_back({enable, std::string(name)});
    }
  }
  return rules;
}

}  // namespace weft
