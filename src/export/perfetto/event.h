#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <variant>

#include "base/units.h"
#include "trace/perfetto_marks.h"
#include "trace/stack_rows.h"

namespace weft::perfetto {

/// The trace's own strings are written once, and then referred to. Other text is written in place.
using Text = std::variant<StringId, std::string_view>;

/// An argument that the export adds. Perfetto shows it as `debug.group.key`, which cannot clash
/// with the program's own, since it allows no dot in those.
struct Note {
  std::string_view key;
  std::variant<int64_t, double, std::string_view> value;
  std::string_view group = "weft";
};

/// Events with the same id are joined by arrows, in order of time.
enum class FlowId : uint64_t {};
using perfetto_marks::FlowKind;

constexpr FlowId flow_id(FlowKind kind, uint32_t index) {
  return FlowId{perfetto_marks::flow_prefix(kind) << 32 | index};
}

/// How packets refer to a row or a string that was written once. 0 is none.
template <typename Row>
constexpr uint64_t iid_of(Id<Row> id) {
  return id ? uint64_t{id.index()} + 1 : 0;
}

/// Anything that becomes a row of Perfetto's `slice` table.
struct Event {
  Timestamp ts;
  MaybeInt dur;  // none for a mark
  Text category;
  Text name;
  ArgSetId args;
  std::span<const Note> notes;
  std::span<const FlowId> flows;
  CallsiteId stack;  // shown as the argument "stack"
};

}  // namespace weft::perfetto
