#pragma once

#include <optional>
#include <type_traits>
#include <vector>

#include "export/perfetto/event.h"
#include "trace/drawn_rows.h"
#include "trace/trace.h"

namespace weft::perfetto {

/// Adds a note for each column of `row` that is set, and that its event does not show.
template <typename Row>
void add_notes_of(const Trace& trace, const Row& row, std::vector<Note>& notes) {
  for_each_note(row, [&]<typename Cell>(const Column& column, const Cell& cell) {
    const auto add = [&](auto value) { notes.push_back({column.name, value}); };
    if constexpr (std::is_enum_v<Cell>) {
      if (!name_of(cell).empty()) add(name_of(cell));
    } else if constexpr (std::is_same_v<Cell, Number>) {
      std::visit(add, cell);
    } else if constexpr (std::is_same_v<Cell, Timestamp>) {
      add(cell.ns());
    } else if constexpr (std::is_arithmetic_v<Cell> && !std::is_same_v<Cell, bool>) {
      add(static_cast<std::conditional_t<std::is_integral_v<Cell>, int64_t, double>>(cell));
    } else if (cell) {
      if constexpr (std::is_same_v<Cell, bool>) add(int64_t{1});
      if constexpr (std::is_same_v<Cell, StringId>) add(trace.strings[cell]);
      if constexpr (std::is_same_v<Cell, MaybeTime>) add(cell->ns());
      if constexpr (kIsOneOf<Cell, MaybeInt, std::optional<double>>) add(*cell);
      if constexpr (requires { cell.index(); } && !std::is_same_v<Cell, StringId>) {
        add(int64_t{cell.index()});
      }
    }
  });
}

template <typename Row>
std::vector<Note> notes_of(const Trace& trace, const Row& row, std::vector<Note> first = {}) {
  add_notes_of(trace, row, first);
  return first;
}

}  // namespace weft::perfetto
