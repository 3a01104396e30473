#pragma once

#include <cstddef>
#include <ranges>
#include <span>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "trace/values.h"

namespace weft {

/// One member of a row type, and its name in SQL.
template <typename Row, typename Value>
struct Field {
  std::string_view name;
  Value Row::* member;
};

template <typename Row, typename Value>
Field(const char*, Value Row::*) -> Field<Row, Value>;

/// Rows of `Row`, stored as one array per entry of `Row::fields()`. Reading `table[id].ts` touches
/// only that column once inlined.
template <typename Row>
class Table {
  static constexpr auto kFields = Row::fields();
  static constexpr size_t kWidth = std::tuple_size_v<decltype(kFields)>;

  // std::vector<bool> is no array.
  template <typename Value>
  using Cell = std::conditional_t<std::is_same_v<Value, bool>, uint8_t, Value>;

  template <typename... Values>
  static std::tuple<std::vector<Cell<Values>>...> columns_of(std::tuple<Field<Row, Values>...>);

 public:
  size_t size() const { return std::get<0>(columns_).size(); }
  bool empty() const { return size() == 0; }

  [[gnu::always_inline]] Row operator[](Id<Row> id) const {
    Row row;
    zip(*this, [&](auto field, const auto& column) { row.*field.member = column[id.index()]; });
    return row;
  }

  auto ids() const {
    return std::views::iota(size_t{0}, size()) |
           std::views::transform([](size_t index) { return Id<Row>(index); });
  }
  auto rows() const {
    return ids() | std::views::transform([this](Id<Row> id) { return (*this)[id]; });
  }

  template <auto member>
  auto column() const {
    return std::span(std::get<position_of<member>()>(columns_));
  }
  template <auto member>
  auto column() {
    return std::span(std::get<position_of<member>()>(columns_));
  }

  /// One cell, to change it: `frames.at<&Frame::dur>(id) = 5`.
  template <auto member>
  auto& at(Id<Row> id) {
    return column<member>()[id.index()];
  }

  /// Calls `visit(name, span)` for each column. Bools are seen as uint8_t.
  template <typename Visit>
  void for_each_column(Visit visit) const {
    zip(*this, [&](auto field, const auto& column) { visit(field.name, std::span(column)); });
  }
  template <typename Visit>
  void for_each_column(Visit visit) {
    zip(*this, [&](auto field, auto& column) { visit(field.name, std::span(column)); });
  }

  [[gnu::always_inline]] Id<Row> add(const Row& row) {
    const Id<Row> id(size());
    zip(*this, [&](auto field, auto& column) { column.push_back(row.*field.member); });
    return id;
  }

  void reserve(size_t rows) {
    zip(*this, [&](auto, auto& column) { column.reserve(rows); });
  }

  /// Keeps those rows, in that order. Ids held elsewhere become stale.
  void select(std::span<const Id<Row>> kept) {
    zip(*this, [&](auto, auto& column) {
      std::remove_reference_t<decltype(column)> selected;
      selected.reserve(kept.size());
      for (const Id<Row> id : kept) selected.push_back(column[id.index()]);
      column = std::move(selected);
    });
  }

 private:
  template <typename Self, typename Visit, size_t position = 0>
  [[gnu::always_inline]] static void zip(Self& self, Visit&& visit) {
    if constexpr (position < kWidth) {
      visit(std::get<position>(kFields), std::get<position>(self.columns_));
      zip<Self, Visit&, position + 1>(self, visit);
    }
  }

  template <auto member, size_t position = 0>
  static constexpr size_t position_of() {
    constexpr auto candidate = std::get<position>(kFields).member;
    if constexpr (std::is_same_v<decltype(candidate), const decltype(member)>) {
      if constexpr (candidate == member) return position;
    }
    if constexpr (position + 1 < kWidth) return position_of<member, position + 1>();
    return kWidth;
  }

  decltype(columns_of(kFields)) columns_;
};

}  // namespace weft
