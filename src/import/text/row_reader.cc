// Follows the tables' own lists of columns, so a new table or column needs no code here.
#include "import/text/row_reader.h"

#include <fmt/core.h>

#include <limits>
#include <tuple>
#include <utility>

#include "trace/enumerators.h"

namespace weft::text {
namespace {

/// Whether a line may not set the column: its time or `id` gives it, or the builder derives it.
template <typename Row>
bool is_implied(const Column& column) {
  const std::string_view name = column.name;
  if (std::is_same_v<Row, Track>)
    return name == "name" || name == "kind" || name == "upid" || name == "category";
  if (std::is_same_v<Row, Thread> && name == "upid") return true;
  return column.role == Role::kBegin || column.role == Role::kDerived;
}

class RowReader {
 public:
  RowReader(const Line& line, References& references, TraceBuilder& builder)
      : line_(line), references_(references), builder_(builder) {}

  template <typename Row>
  void read() {
    if constexpr (kIsOneOf<Row, Process, Thread, Track, Frame, Task, Binary, Callsite>) {
      read_named<Row>();
    } else {
      Row row;
      fill(row);
      if (!is_complete(row)) return builder_.count("text_flow_without_slice");
      add_args(row);
      add(row);
    }
  }

 private:
  /// Other lines may have made the row already.
  template <typename Row>
  void read_named() {
    Id<Row> id;
    parse(required("id"), id);
    Row row = builder_[id];
    fill(row);
    add_args(row);
    builder_.store(id, row);
    if constexpr (kIsOneOf<Row, Frame, Task>) references_.define(id);
  }

  template <typename Row>
  void add(const Row& row) {
    if constexpr (std::is_same_v<Row, Stat>) {
      // Joined with the builder's own counts, within bounds that no sum can overflow.
      builder_.count_stored(builder_[row.name],
                            parse_integer(required("value"), 0, int64_t{1} << 40));
    } else if constexpr (kIsOneOf<Row, Slice, Instant>) {
      const Id<Row> id = builder_.add(row);
      if (const LineField* name = line_.find("id")) references_.define(*name, id);
    } else {
      builder_.add(row);
    }
  }

  template <typename Row>
  void fill(Row& row) {
    if constexpr (Timed<Row>) row.*kMember<Row, Role::kBegin> = line_.ts;
    for (const LineField& given : line_.fields) {
      const auto take = [&](const auto& field) {
        if (given.name != field.name || is_implied<Row>(field)) return false;
        if (field.role == Role::kCpu) parse_integer(given, 0, kLastCpu);
        if (field.role == Role::kLength) parse_integer(given, 0, kMaxNanoseconds);
        parse(given, row.*field.member);
        return true;
      };
      const bool known =
          std::apply([&](const auto&... fields) { return (take(fields) || ...); }, Row::fields());
      if (given.name.starts_with(kArgPrefix) && requires { row.arg_set_id; }) {
        read_arg(given);
      } else if (!known && given.name != "id") {
        builder_.count("text_field_unknown");
      }
    }
  }

  /// Throws for a row that lacks what all code that reads a Trace relies on. False for a flow
  /// whose slices were filtered out.
  template <typename Row>
  bool is_complete(const Row& row) const {
    if constexpr (requires { row.track_id; }) {
      const LineField& given = required("track_id");
      const TrackKind kind = builder_[row.track_id].kind;
      if ((kind == TrackKind::kCounter) != std::is_same_v<Row, Counter> ||
          (kIsOneOf<Row, TaskRun, Stall> && kind != TrackKind::kEngine)) {
        throw given.error(fmt::format("a kind of track that can hold a {}", line_.kind));
      }
    }
    if constexpr (kIsOneOf<Row, ThreadState, StackSample>) required("utid");
    if constexpr (kIsOneOf<Row, TaskDep, TaskFrame>) required("task_id");
    if constexpr (std::is_same_v<Row, TaskDep>) required("after_task_id");
    if constexpr (std::is_same_v<Row, TaskFrame>) required("frame_id");
    if constexpr (std::is_same_v<Row, Flow>) return row.has_both_ends();
    return true;
  }

  const LineField& required(std::string_view name) const {
    if (const LineField* field = line_.find(name)) return *field;
    throw BadLine(fmt::format("a {} needs {}=", line_.kind, name));
  }

  void read_arg(const LineField& field) {
    Arg& arg = args_.emplace_back();
    arg.key = references_.text({field.name, field.name.substr(kArgPrefix.size())});
    if (field.value.starts_with('"')) {
      arg.value = references_.text(field);
    } else {
      std::visit([&](auto number) { arg.value = number; }, parse_number(field));
    }
  }

  /// Once nothing can be wrong with the line.
  template <typename Row>
  void add_args(Row& row) {
    if constexpr (requires { row.arg_set_id; }) {
      if (!args_.empty()) row.arg_set_id = builder_.begin_args();
      for (const Arg& arg : args_) builder_.add_arg(arg.key, arg.value);
    }
  }

  template <std::integral Integer>
  static void parse(const LineField& field, Integer& value) {
    using Limits = std::numeric_limits<Integer>;
    value = static_cast<Integer>(parse_integer(field, Limits::min(), Limits::max()));
  }
  static void parse(const LineField& field, Timestamp& ts) { ts = parse_seconds(field); }
  template <typename Enum>
    requires std::is_enum_v<Enum>
  static void parse(const LineField& field, Enum& value) {
    std::string accepted;
    for (int i = 0; i < enumerator_count<Enum>(); ++i) {
      value = static_cast<Enum>(i);
      if (name_of(value) == field.value) return;
      accepted.append(accepted.empty() ? "" : ", ").append(name_of(value));
    }
    throw field.error("one of " + accepted);
  }
  template <typename Value>
  static void parse(const LineField& field, Maybe<Value>& value) {
    Value known{};
    parse(field, known);
    value = known;
  }
  static void parse(const LineField& field, CpuId& cpu) {
    cpu = CpuId(static_cast<size_t>(parse_integer(field, 0, kLastCpu)));
  }
  static void parse(const LineField& field, Number& value) { value = parse_number(field); }
  static void parse(const LineField& field, std::optional<double>& value) {
    value =
        std::visit([](auto number) { return static_cast<double>(number); }, parse_number(field));
  }
  static void parse(const LineField& field, ArgSetId& /*set*/) {
    throw field.error("arg/KEY=VALUE");
  }
  void parse(const LineField& field, StringId& text) { text = references_.text(field); }
  void parse(const LineField& field, ProcessId& id) { id = references_.process(field); }
  void parse(const LineField& field, ThreadId& id) { id = references_.thread(field); }
  void parse(const LineField& field, TrackId& id) { id = references_.track(field); }
  void parse(const LineField& field, FrameId& id) { id = references_.frame(field, line_.ts); }
  void parse(const LineField& field, TaskId& id) { id = references_.task(field); }
  void parse(const LineField& field, SliceId& id) { id = references_.slice(field); }
  void parse(const LineField& field, InstantId& id) { id = references_.instant(field); }
  void parse(const LineField& field, BinaryId& id) { id = references_.binary(field); }
  void parse(const LineField& field, CallsiteId& id) { id = references_.callsite(field); }

  static constexpr int64_t kLastCpu = UINT16_MAX;
  static constexpr std::string_view kArgPrefix = "arg/";

  const Line& line_;
  References& references_;
  TraceBuilder& builder_;
  std::vector<Arg> args_;
};

}  // namespace

bool read_row(const Line& line, References& references, TraceBuilder& builder) {
  bool known = false;
  builder.for_each_table([&]<typename Row>(std::string_view kind, auto, const Table<Row>&) {
    if constexpr (!std::is_same_v<Row, Arg>) {
      if (kind != line.kind) return;
      known = true;
      RowReader(line, references, builder).read<Row>();
    }
  });
  return known;
}

}  // namespace weft::text
