#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <ranges>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/parallel.h"
#include "trace/field.h"
#include "trace/pages.h"

namespace weft {

/// Fewer rows than this are not worth a thread.
constexpr size_t kRowsPerThread = size_t{1} << 16;

/// Rows of `Row`, stored as one array per entry of `Row::fields()`. Reading `table[id].ts` touches
/// only that column once inlined.
template <typename Row>
class Table {
  static constexpr auto kFields = Row::fields();
  static constexpr size_t kWidth = std::tuple_size_v<decltype(kFields)>;

  template <size_t position>
  using ValueAt =
      std::remove_reference_t<decltype(std::declval<Row&>().*std::get<position>(kFields).member)>;
  template <size_t position>
  using CellAt =
      std::conditional_t<std::is_same_v<ValueAt<position>, bool>, uint8_t, ValueAt<position>>;

 public:
  Table() = default;
  Table(Table&& other) noexcept { *this = std::move(other); }
  Table& operator=(Table&& other) noexcept {
    std::swap(columns_, other.columns_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
    return *this;
  }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

  [[gnu::always_inline]] Row operator[](Id<Row> id) const {
    Row row;
    zip(*this, [&](auto field, auto column, auto&) { row.*field.member = column[id.index()]; });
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
    return cells<position_of<member>()>();
  }
  template <auto member>
  auto column() {
    return cells<position_of<member>()>();
  }

  /// One cell, to change it: `frames.at<&Frame::dur>(id) = 5`.
  template <auto member>
  auto& at(Id<Row> id) {
    return column<member>()[id.index()];
  }

  /// Overwrites a whole row.
  void store(Id<Row> id, const Row& row) {
    zip(*this, [&](auto field, auto column, auto&) { column[id.index()] = row.*field.member; });
  }

  /// Calls `visit(column, cells)` for each column. Bools are seen as uint8_t.
  template <typename Visit>
  void for_each_column(Visit visit) const {
    zip(*this, [&](const Column& column, auto cells, auto&) { visit(column, cells); });
  }
  template <typename Visit>
  void for_each_column(Visit visit) {
    zip(*this, [&](const Column& column, auto cells, auto&) { visit(column, cells); });
  }

  [[gnu::always_inline]] Id<Row> add(const Row& row) {
    if (size_ == capacity_) [[unlikely]] {
      reserve(size_ + 1);
    }
    const size_t index = size_++;
    zip(*this, [&]<typename Cell>(auto field, std::span<Cell> column, auto&) {
      static_assert(std::is_trivially_copyable_v<Cell>);
      const Cell value = row.*field.member;
      if (!kMayBeUnused<Cell> || value != Cell{}) column[index] = value;
    });
    return Id<Row>(index);
  }

  /// Adds the rows `make(0)` to `make(count - 1)`, and returns the id of the first. It fills one
  /// column after another, so `make` must be cheap, and give the same each time.
  template <typename Make>
  Id<Row> append(size_t count, Make make) {
    const size_t first = size_;
    if (first + count > capacity_) reserve(first + count);
    size_ += count;
    [&]<size_t... positions>(std::index_sequence<positions...>) {
      (fill<positions>(cells<positions>().subspan(first), make), ...);
    }(std::make_index_sequence<kWidth>());
    return Id<Row>(first);
  }

  [[gnu::noinline]] void reserve(size_t rows) {
    const size_t capacity = std::max({capacity_, std::bit_ceil(rows), size_t{512}});
    zip(*this, [&]<typename Cell>(auto, std::span<Cell>, Pages& pages) {
      pages.grow_to(capacity * sizeof(Cell));
    });
    capacity_ = capacity;
  }

  /// Keeps those rows, in that order. Ids held elsewhere become stale.
  void select(std::span<const Id<Row>> kept) {
    size_t furthest_back = 0;
    for (size_t to = 0; to < kept.size(); ++to) {
      furthest_back = std::max(furthest_back, to - std::min<size_t>(to, kept[to].index()));
    }
    in_parallel_runs(kWidth, size_ < kRowsPerThread ? kWidth : 1, [&](size_t begin, size_t end) {
      size_t position = 0;
      zip(*this, [&](auto, auto column, Pages&) {
        if (position >= begin && position < end) select_cells(column, kept, furthest_back);
        ++position;
      });
    });
    size_ = kept.size();
  }

 private:
  template <size_t position>
  std::span<CellAt<position>> cells() {
    return {static_cast<CellAt<position>*>(columns_[position].data()), size_};
  }
  template <size_t position>
  std::span<const CellAt<position>> cells() const {
    return {static_cast<const CellAt<position>*>(columns_[position].data()), size_};
  }

  /// The default of these is zero, as unused cells are, so a column of defaults stays untouched.
  template <typename Cell>
  static constexpr bool kMayBeUnused = sizeof(Cell) <= sizeof(uint32_t);

  template <size_t position, typename Cell, typename Make>
  [[gnu::always_inline]] static void fill(std::span<Cell> column, Make make) {
    constexpr auto kColumn = std::get<position>(kFields).member;
    size_t index = 0;
    if constexpr (kMayBeUnused<Cell>) {
      while (index < column.size() && make(index).*kColumn == ValueAt<position>{}) ++index;
    }
    for (; index < column.size(); ++index) column[index] = make(index).*kColumn;
  }

  /// Rows seldom move far, so this works in place, and remembers the last cells that it overwrote.
  template <typename Cell>
  static void select_cells(std::span<Cell> column, std::span<const Id<Row>> kept,
                           size_t furthest_back) {
    if (kMayBeUnused<Cell> && is_unused(column)) return;
    if (furthest_back == 0) {
      for (size_t to = 0; to < kept.size(); ++to) column[to] = column[kept[to].index()];
    } else {
      const size_t mask = std::bit_ceil(furthest_back + 1) - 1;
      Pages pages;
      Cell* const overwritten = pages.array_of<Cell>(mask + 1).data();
      for (size_t to = 0; to < kept.size(); ++to) {
        const size_t from = kept[to].index();
        overwritten[to & mask] = column[to];
        column[to] = *(from < to ? &overwritten[from & mask] : &column[from]);
      }
    }
    std::ranges::fill(column.subspan(kept.size()), Cell{});
  }

  /// Calls `visit(field, cells, pages)` for each column.
  template <typename Self, typename Visit, size_t position = 0>
  [[gnu::always_inline]] static void zip(Self& self, Visit&& visit) {
    if constexpr (position < kWidth) {
      visit(std::get<position>(kFields), self.template cells<position>(), self.columns_[position]);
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

  std::array<Pages, kWidth> columns_;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace weft
