#include "analysis/sql/schema.h"

#include <cmath>
#include <concepts>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>

#include "analysis/explain/diagnose.h"
#include "analysis/explain/graph/edge_table.h"
#include "analysis/sql/value.h"
#include "trace/trace.h"

namespace weft::sql {
namespace {

Code code_of(std::integral auto cell) { return cell; }
Code code_of(Timestamp cell) { return cell.ns(); }
Code code_of(double cell) { return {code_of_real(cell), !std::isnan(cell)}; }
Code code_of(const Number& cell) {
  return std::visit([](auto number) { return code_of(static_cast<double>(number)); }, cell);
}
template <typename Row>
Code code_of(Id<Row> cell) {
  return {cell.index(), static_cast<bool>(cell)};
}
template <typename Enum>
  requires std::is_enum_v<Enum>
Code code_of(Enum cell) {
  static_assert(sizeof(Enum) == 1);
  return {static_cast<uint8_t>(cell), !name_of(cell).empty()};
}
/// Of a Maybe or a std::optional.
template <template <typename> typename Optional, typename Known>
  requires requires(Optional<Known> cell) { *cell; }
Code code_of(Optional<Known> cell) {
  return cell ? code_of(*cell) : Code();
}

template <typename Cell>
constexpr Type type_of() {
  if (std::is_enum_v<Cell> || std::is_same_v<Cell, StringId>) return Type::kText;
  if (std::is_same_v<Cell, double> || std::is_same_v<Cell, std::optional<double>>) {
    return Type::kReal;
  }
  return std::is_same_v<Cell, Number> ? Type::kNumber : Type::kInteger;
}

/// `cell_at(row)` gives a cell of any type that a field can have.
template <typename CellAt>
class CellsOf final : public Cells {
 public:
  using Cell = std::invoke_result_t<CellAt, uint32_t>;

  CellsOf(CellAt cell_at, const StringPool& strings) : cell_at_(cell_at), strings_(strings) {}

  void give(uint32_t row, sqlite3_context* result) const override {
    if_known(row, [&](auto known) { set_result(result, known); });
  }

  Value value(uint32_t row) const override {
    Value value;
    if_known(row, [&](auto known) { value = known; });
    return value;
  }

  Code code(uint32_t row) const override { return code_of(cell_at_(row)); }

  void read(Rows rows, Code* codes) const override {
    visit(rows, [&](uint32_t, Code known) { *codes++ = known; });
  }

  uint32_t keep(Rows rows, CodeTest test, uint32_t* kept) const override {
    size_t count = 0;
    visit(rows, [&](uint32_t row, Code known) {
      kept[count] = row;
      count += test.takes(known) ? 1 : 0;
    });
    return count;
  }

  std::string_view text(int64_t known) const override {
    if constexpr (std::is_enum_v<Cell>) return name_of(static_cast<Cell>(known));
    return strings_[StringId(known)];
  }

 private:
  void if_known(uint32_t row, auto take) const {
    const Cell cell = cell_at_(row);
    if constexpr (std::is_same_v<Cell, Number>) {
      std::visit(take, cell);
    } else if constexpr (type_of<Cell>() == Type::kReal) {
      if (const std::optional<double> real = cell) take(*real);
    } else if (const Code known = code_of(cell); known && type_of<Cell>() == Type::kText) {
      take(text(*known));
    } else if (known) {
      take(*known);
    }
  }

  void visit(Rows rows, auto take) const {
    const CellAt cell_at = cell_at_;
    if (rows.list != nullptr) {
      for (const uint32_t row : std::span(rows.list + rows.first, rows.count)) {
        take(row, code_of(cell_at(row)));
      }
    } else {
#pragma GCC unroll 4
      for (uint32_t row = rows.first; row < rows.first + rows.count; ++row) {
        take(row, code_of(cell_at(row)));
      }
    }
  }

  CellAt cell_at_;
  const StringPool& strings_;
};

template <typename CellAt>
ColumnView& add_computed(TableView& table, const Column& column, const StringPool& strings,
                         CellAt cell_at) {
  using Cell = CellsOf<CellAt>::Cell;
  ColumnView view{.name = std::string(column.name),
                  .type = type_of<Cell>(),
                  .unit = Moment<Cell> ? Unit::kNanoseconds : column.unit,
                  .order = column.is_rising ? Order::kRising : Order::kNone,
                  .cells = std::make_shared<CellsOf<CellAt>>(cell_at, strings)};
  if (std::is_enum_v<Cell>) view.text_codes = UINT8_MAX + 1;
  if (std::is_same_v<Cell, StringId>) {
    view.text_codes = strings.size();
    view.pool = &strings;
  }
  return table.columns.emplace_back(std::move(view));
}

template <typename Cell, typename Show = std::identity>
void add_column(TableView& table, const Column& column, std::span<const Cell> cells,
                const StringPool& strings, Show show = {}) {
  ColumnView& view =
      add_computed(table, column, strings,
                   [cells = cells.data(), show](uint32_t row) { return show(cells[row]); });
  view.memory = reinterpret_cast<const char*>(cells.data());
  view.cell_bytes = sizeof(Cell);
}

/// The cells that hold a `Kind`, with NULL for the others.
template <typename Kind, typename Shown = std::optional<Kind>>
void add_alternative(TableView& table, const std::string& name, std::span<const ArgValue> cells,
                     const StringPool& strings) {
  add_column(table, {{}, name}, cells, strings, [](const ArgValue& cell) {
    const Kind* held = std::get_if<Kind>(&cell);
    return held != nullptr ? Shown(*held) : Shown();
  });
}

void add_column(TableView& table, const Column& column, std::span<const ArgValue> cells,
                const StringPool& strings) {
  const std::string name(column.name);
  add_alternative<int64_t>(table, "int_" + name, cells, strings);
  add_alternative<double>(table, "real_" + name, cells, strings);
  add_alternative<StringId, StringId>(table, "string_" + name, cells, strings);
}

void add_position(TableView& table, std::string_view name, const StringPool& strings) {
  add_computed(table, {{}, name}, strings, [](uint32_t row) { return row; }).order =
      Order::kPosition;
}

TableView view_bounds(const Trace& trace) {
  TableView table{"trace_bounds", 1};
  add_column(table, {{}, "start_ts"}, std::span(&trace.start, 1), trace.strings);
  add_column(table, {{}, "end_ts"}, std::span(&trace.end, 1), trace.strings);
  add_column(table, {{}, "origin_ts"}, std::span(&trace.origin, 1), trace.strings);
  return table;
}

template <typename Row>
TableView view_table(std::string_view name, std::string_view id_column, const Table<Row>& table,
                     const StringPool& strings) {
  TableView view{std::string(name), static_cast<uint32_t>(table.size())};
  if (!id_column.empty()) add_position(view, id_column, strings);
  table.for_each_column(
      [&](const Column& column, auto cells) { add_column(view, column, cells, strings); });
  return view;
}

/// `task_run` with what Horizon's users ask of a run, under the name that they know.
TableView view_bpu_trace(const Trace& trace) {
  TableView view = view_table("bpu_trace", "id", trace.task_runs, trace.strings);
  const auto add = [&](const char* name, auto of_task) {
    add_computed(view, {{}, name}, trace.strings, [&trace, of_task](uint32_t row) {
      const TaskId task = trace.task_runs[Id<TaskRun>(row)].task_id;
      return of_task(task ? trace.tasks[task] : Task());
    });
  };
  add("name", [](const Task& task) { return task.name; });
  add("pid", [&trace](const Task& task) {
    return task.upid ? trace.processes[task.upid].pid : MaybeInt();
  });
  add("frame_id", [](const Task& task) { return task.frame_id; });
  add("submit_ts", [](const Task& task) { return task.submit_ts; });
  add("done_ts", [](const Task& task) { return task.done_ts; });
  add("arg_set_id", [](const Task& task) { return task.arg_set_id; });
  return view;
}

/// Tables that are worked out when first needed. Their columns point into this, so it lives as long
/// as they do.
template <typename Result>
class Lazy {
 public:
  explicit Lazy(std::function<Result()> work_out) : work_out_(std::move(work_out)) {}

  const Result& get() {
    if (!result_) result_ = work_out_();
    return *result_;
  }

 private:
  std::function<Result()> work_out_;
  std::optional<Result> result_;
};

template <typename Row, typename Result>
TableView view_derived(std::string_view name, Table<Row> Result::* table,
                       const std::shared_ptr<Lazy<Result>>& lazy, const StringPool& strings) {
  TableView view = view_table(name, "", Table<Row>(), strings);
  view.derive = [=] { return view_table(name, "", lazy->get().*table, lazy->get().strings); };
  return view;
}

}  // namespace

std::vector<TableView> view_tables(const Trace& trace, const explain::Options& frames) {
  std::vector<TableView> tables;
  for_each_table(trace, [&](std::string_view name, std::string_view id_column, const auto& table) {
    tables.push_back(view_table(name, id_column, table, trace.strings));
  });
  tables.push_back(view_bounds(trace));
  tables.push_back(view_bpu_trace(trace));
  const auto lazy = std::make_shared<Lazy<Diagnosis>>(
      [&trace, frames] { return explain::diagnose(trace, frames); });
  // These may be wrong, and no error can pass through SQLite.
  if (frames.per || frames.thread || frames.frame) lazy->get();
  tables.push_back(view_derived("critical_path", &Diagnosis::critical_path, lazy, trace.strings));
  tables.push_back(view_derived("cause", &Diagnosis::causes, lazy, trace.strings));
  const auto graph = std::make_shared<Lazy<explain::EdgeTable>>(
      [&trace, frames] { return explain::list_edges(trace, frames); });
  tables.push_back(view_derived("edge", &explain::EdgeTable::edges, graph, trace.strings));
  return tables;
}

}  // namespace weft::sql
