#include "analysis/sql/schema.h"

#include <concepts>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>

#include "analysis/explain/diagnose.h"
#include "trace/trace.h"

namespace weft::sql {
namespace {

Value value_of(std::integral auto cell, const StringPool&) { return int64_t{cell}; }
Value value_of(double cell, const StringPool&) { return cell; }
Value value_of(Timestamp cell, const StringPool&) { return cell.ns(); }
template <typename Known>
Value value_of(Maybe<Known> cell, const StringPool& strings) {
  return cell ? value_of(*cell, strings) : Null();
}
Value value_of(std::optional<double> cell, const StringPool&) {
  return cell ? Value(*cell) : Null();
}
Value value_of(const Number& cell, const StringPool&) {
  return std::visit([](auto number) { return Value(number); }, cell);
}
Value value_of(StringId cell, const StringPool& strings) {
  return cell ? Value(strings[cell]) : Null();
}
template <typename Row>
Value value_of(Id<Row> cell, const StringPool&) {
  return cell ? Value(int64_t{cell.index()}) : Null();
}
template <typename Enum>
  requires std::is_enum_v<Enum>
Value value_of(Enum cell, const StringPool&) {
  const std::string_view name = name_of(cell);
  return name.empty() ? Null() : Value(name);
}

template <typename Cell>
constexpr Type type_of() {
  if (std::is_enum_v<Cell> || std::is_same_v<Cell, StringId>) return Type::kText;
  if (std::is_same_v<Cell, double> || std::is_same_v<Cell, std::optional<double>>) {
    return Type::kReal;
  }
  return std::is_same_v<Cell, Number> ? Type::kNumber : Type::kInteger;
}

template <typename Cell>
void add_column(TableView& table, const weft::Column& column, std::span<const Cell> cells,
                const StringPool& strings) {
  table.columns.push_back(
      {std::string(column.name), type_of<Cell>(), column.is_rising ? Order::kRising : Order::kNone,
       [cells = cells.data(), &strings](uint32_t row) { return value_of(cells[row], strings); }});
}

/// The cells that hold a `Kind`, with NULL for the others.
template <typename Kind>
void add_alternative(TableView& table, std::string name, std::span<const ArgValue> cells,
                     const StringPool& strings) {
  table.columns.push_back({std::move(name), type_of<Kind>(), Order::kNone,
                           [cells = cells.data(), &strings](uint32_t row) {
                             const Kind* cell = std::get_if<Kind>(&cells[row]);
                             return cell != nullptr ? value_of(*cell, strings) : Null();
                           }});
}

void add_column(TableView& table, const weft::Column& column, std::span<const ArgValue> cells,
                const StringPool& strings) {
  add_alternative<int64_t>(table, std::string("int_").append(column.name), cells, strings);
  add_alternative<double>(table, std::string("real_").append(column.name), cells, strings);
  add_alternative<StringId>(table, std::string("string_").append(column.name), cells, strings);
}

TableView start_table(std::string_view name, std::string_view id_column, size_t rows) {
  TableView table{std::string(name), static_cast<uint32_t>(rows)};
  if (!id_column.empty()) {
    table.columns.push_back({std::string(id_column), Type::kInteger, Order::kPosition,
                             [](uint32_t row) { return Value(int64_t{row}); }});
  }
  return table;
}

TableView view_bounds(const Trace& trace) {
  TableView table = start_table("trace_bounds", "", 1);
  add_column(table, {{}, "start_ts"}, std::span(&trace.start, 1), trace.strings);
  add_column(table, {{}, "end_ts"}, std::span(&trace.end, 1), trace.strings);
  add_column(table, {{}, "origin_ts"}, std::span(&trace.origin, 1), trace.strings);
  return table;
}

template <typename Row>
TableView view_table(std::string_view name, std::string_view id_column, const Table<Row>& table,
                     const StringPool& strings) {
  TableView view = start_table(name, id_column, table.size());
  table.for_each_column(
      [&](const weft::Column& column, auto cells) { add_column(view, column, cells, strings); });
  return view;
}

/// `task_run` with what Horizon's users ask of a run, under the name that they know.
TableView view_bpu_trace(const Trace& trace) {
  TableView view = view_table("bpu_trace", "id", trace.task_runs, trace.strings);
  const auto add = [&](const char* name, Type type, auto of_task) {
    view.columns.push_back({name, type, Order::kNone, [&trace, of_task](uint32_t row) {
                              const TaskId task = trace.task_runs[Id<TaskRun>(row)].task_id;
                              return task ? value_of(of_task(trace.tasks[task]), trace.strings)
                                          : Null();
                            }});
  };
  add("name", Type::kText, [](const Task& task) { return task.name; });
  add("pid", Type::kInteger, [&trace](const Task& task) {
    return task.upid ? trace.processes[task.upid].pid : MaybeInt();
  });
  add("frame_id", Type::kInteger, [](const Task& task) { return task.frame_id; });
  add("submit_ts", Type::kInteger, [](const Task& task) { return task.submit_ts; });
  add("done_ts", Type::kInteger, [](const Task& task) { return task.done_ts; });
  add("arg_set_id", Type::kInteger, [](const Task& task) { return task.arg_set_id; });
  return view;
}

/// What two tables share. Their columns point into it, so it lives as long as they do.
class LazyDiagnosis {
 public:
  LazyDiagnosis(const Trace& trace, explain::Options frames)
      : trace_(trace), frames_(std::move(frames)) {
    // These may be wrong, and no error can pass through SQLite.
    if (frames_.per || frames_.frame) get();
  }

  const Diagnosis& get() {
    if (!diagnosis_) diagnosis_ = explain::diagnose(trace_, frames_);
    return *diagnosis_;
  }

 private:
  const Trace& trace_;
  explain::Options frames_;
  std::optional<Diagnosis> diagnosis_;
};

template <typename Row>
TableView view_derived(std::string_view name, Table<Row> Diagnosis::* table,
                       const std::shared_ptr<LazyDiagnosis>& lazy, const StringPool& strings) {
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
  const auto lazy = std::make_shared<LazyDiagnosis>(trace, frames);
  tables.push_back(view_derived("critical_path", &Diagnosis::critical_path, lazy, trace.strings));
  tables.push_back(view_derived("cause", &Diagnosis::causes, lazy, trace.strings));
  return tables;
}

}  // namespace weft::sql
