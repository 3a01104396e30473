#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/hash_map.h"
#include "import/common/limits.h"
#include "trace/builder.h"
#include "trace/drawn_rows.h"
#include "trace/enumerators.h"

namespace weft::own_export {

/// A slice or instant of an export.
struct Drawn {
  Timestamp ts;
  MaybeInt dur;
  StringId name;
  TrackId track;
  ArgSetId args;
};

/// The value that is called `name`, or else the first.
template <typename Enum>
Enum named(std::string_view name) {
  for (int value = 1; value < enumerator_count<Enum>(); ++value) {
    if (name_of(static_cast<Enum>(value)) == name) return static_cast<Enum>(value);
  }
  return Enum{};
}

/// Reads the arguments that the export adds, by the rules of trace/drawn_rows.h.
class Notes {
 public:
  explicit Notes(const TraceBuilder& builder) : builder_(builder) {}

  /// Of the note with this name. None if no event has one.
  StringId key(std::string_view name) const {
    return builder_.find_text(std::string(kPrefix).append(name));
  }

  /// Unknown if the note is missing, or of another type.
  template <typename Cell>
  Cell find(const Drawn& event, std::string_view name) const {
    Cell cell{};
    visit_notes(event, [&](std::string_view its_name, const ArgValue& value) {
      if (its_name == name) read(value, {}, cell);
    });
    return cell;
  }

  /// Sets each column that `event` has a note for.
  template <typename Row>
  void fill(Row& row, const Drawn& event) const {
    visit_notes(event, [&](std::string_view name, const ArgValue& value) {
      for_each_note(row, [&](const Column& column, auto& cell) {
        if (column.name == name) read(value, column, cell);
      });
    });
  }

  /// Notes refer to a row by the id that it had in the exported trace.
  template <typename Row>
  void renumber(int64_t old_id, Id<Row> id) {
    new_ids_[&kTable<Row>][old_id] = id.index();
  }
  template <typename Row>
  Id<Row> row_of(int64_t old_id) const {
    const auto table = new_ids_.find(&kTable<Row>);
    if (table == new_ids_.end()) return {};
    const auto id = table->second.find(old_id);
    return id == table->second.end() ? Id<Row>() : Id<Row>(id->second);
  }

 private:
  static constexpr std::string_view kPrefix = "weft.";
  /// Its address stands for the table.
  template <typename Row>
  static constexpr char kTable = 0;

  template <typename Visit>
  void visit_notes(const Drawn& event, Visit visit) const {
    if (!event.args) return;
    for (const Arg arg : builder_.args_of(event.args)) {
      const std::string_view key = builder_[arg.key];
      if (key.starts_with(kPrefix)) visit(key.substr(kPrefix.size()), arg.value);
    }
  }

  template <typename Cell>
  void read(const ArgValue& value, const Meaning& meaning, Cell& cell) const {
    const auto* text = std::get_if<StringId>(&value);
    const auto* real = std::get_if<double>(&value);
    const auto* whole = std::get_if<int64_t>(&value);
    if constexpr (std::is_same_v<Cell, StringId>) {
      if (text != nullptr) cell = *text;
    } else if constexpr (std::is_enum_v<Cell>) {
      if (text != nullptr) cell = named<Cell>(builder_[*text]);
    } else if constexpr (kIsOneOf<Cell, double, std::optional<double>, Number>) {
      if (real != nullptr) cell = *real;
      if (whole != nullptr) cell = Cell(*whole);
    } else if (whole != nullptr &&
               (meaning.unit != Unit::kNanoseconds || limits::is_valid_time(*whole))) {
      set(cell, *whole);
    }
  }

  template <typename Cell>
  static void set(Cell& cell, int64_t number) {
    cell = static_cast<Cell>(number);
  }
  static void set(MaybeTime& cell, int64_t ns) { cell = Timestamp(ns); }
  static void set(CpuId& cpu, int64_t number) { cpu = CpuId(static_cast<uint16_t>(number)); }
  template <typename Row>
  void set(Id<Row>& id, int64_t old_id) const {
    id = row_of<Row>(old_id);
  }

  const TraceBuilder& builder_;
  std::map<const char*, HashMap<int64_t, uint32_t>> new_ids_;
};

}  // namespace weft::own_export
