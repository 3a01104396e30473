// What the reports for programs have in common.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "base/units.h"

namespace weft {

using Json = nlohmann::ordered_json;

constexpr int kSchemaVersion = 1;

inline void to_json(Json& json, Timestamp ts) { json = ts.ns(); }

Json or_null(const auto& maybe) { return maybe ? Json(*maybe) : Json(); }

Json describe_each(const auto& items, auto describe) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(describe(item));
  return list;
}

/// On one line, without an `indent`. A warning may quote a path, which can be any bytes.
inline std::string dump(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

}  // namespace weft
