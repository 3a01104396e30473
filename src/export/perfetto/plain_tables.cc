// The tables that have no source of their own, such as `log`.
#include <string>

#include "export/perfetto/row_notes.h"
#include "export/perfetto/sources.h"

namespace weft::perfetto {
namespace {

template <typename Row>
concept PlainRow =
    DrawnRow<Row> && !kIsOneOf<Row, Frame, FrameScope, TaskRun, TaskScope, Stall, Loss>;

/// A row goes on its track, or else on one that is named after its table. With no time of its own,
/// it stands at the trace's start.
template <PlainRow Row>
void add_table(Scene& scene, std::string_view name, bool has_ids, const Table<Row>& table) {
  const auto position = [&](size_t index) {
    if constexpr (Timed<Row>) {
      const Row row = table[Id<Row>(index)];
      return Position{begin_of(row), length_of(row).value_or(0)};
    }
    return Position{scene.trace.start};
  };
  const auto draw = [&, name, has_ids, position, category = "weft." + std::string(name),
                     id_key = std::string(name) + "_id"](size_t index) {
    const Row row = table[Id<Row>(index)];
    std::vector<Note> notes = notes_of(scene.trace, row);
    if (has_ids) notes.push_back({id_key, static_cast<int64_t>(index)});
    if constexpr (Lasting<Row>) {
      // A mark may be written as an empty slice, which would mean a length of 0.
      if (!length_of(row)) notes.push_back({"instant", int64_t{1}});
    }
    Event event{.ts = position(index).ts, .category = category, .name = name, .notes = notes};
    if constexpr (!Timed<Row>) event.dur = 0;  // which keeps their order
    if constexpr (Lasting<Row>) event.dur = length_of(row);
    if constexpr (requires { row.arg_set_id; }) event.args = row.arg_set_id;
    if constexpr (std::is_same_v<Row, Log>) event.name = row.message;
    if constexpr (requires { row.track_id; }) {
      scene.timeline.draw_nested(scene.layout.row_of(row.track_id), event);
    } else {
      scene.timeline.draw_apart(scene.layout.top_row(name), event);
    }
  };
  scene.add_source(table.size(), position, draw);
}

}  // namespace

void add_plain_tables(Scene& scene) {
  for_each_table(scene.trace,
                 [&]<typename Row>(auto name, std::string_view id_column, const Table<Row>& table) {
                   if constexpr (PlainRow<Row>) add_table(scene, name, !id_column.empty(), table);
                 });
}

}  // namespace weft::perfetto
