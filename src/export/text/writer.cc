// Which lines there are, and in what order. They follow the tables' own lists of columns, so a new
// table or column needs no code here.
#include "export/text/writer.h"

#include <algorithm>
#include <functional>
#include <tuple>

#include "export/merge.h"
#include "export/output.h"
#include "export/text/line_writer.h"

namespace weft::text {
namespace {

constexpr int kVersion = 1;

/// These have no time of their own, and stand where the rows that they link do.
template <typename Row>
concept Placed = kIsOneOf<Row, Task, Flow, TaskDep, TaskFrame>;

/// The members that a row's `id` spells out.
template <typename Row>
constexpr std::tuple<> kInId;
template <>
constexpr std::tuple kInId<Process>{&Process::name, &Process::pid};
template <>
constexpr std::tuple kInId<Thread>{&Thread::upid, &Thread::name, &Thread::tid};
template <>
constexpr std::tuple kInId<Track>{&Track::kind, &Track::upid, &Track::category, &Track::name};
template <>
constexpr std::tuple kInId<Frame>{&Frame::stream, &Frame::number};
template <>
constexpr std::tuple kInId<Task>{&Task::name};
template <>
constexpr std::tuple kInId<Callsite>{&Callsite::function};

/// Whether the line's time or `id` gives the column, or a reader derives it.
template <typename Row, typename Value>
constexpr bool is_implied(const Field<Row, Value>& field) {
  const auto is_field = [&]<typename Other>(Other Row::* member) {
    if constexpr (std::is_same_v<Other, Value>) return member == field.member;
    return false;
  };
  return field.role == Role::kBegin || field.role == Role::kDerived ||
         std::apply([&](auto... members) { return (is_field(members) || ...); }, kInId<Row>);
}

class LogWriter {
 public:
  explicit LogWriter(const Trace& trace)
      : trace_(trace),
        line_(trace),
        slice_in_flow_(trace.slices.size()),
        instant_in_flow_(trace.instants.size()) {
    for (const Flow flow : trace.flows.rows()) {
      for (const SliceId slice : {flow.slice_out, flow.slice_in}) {
        if (slice) slice_in_flow_[slice.index()] = true;
      }
      for (const InstantId instant : {flow.instant_out, flow.instant_in}) {
        if (instant) instant_in_flow_[instant.index()] = true;
      }
    }
    for_each_table(trace, [&]<typename Row>(auto kind, auto, const Table<Row>& table) {
      if constexpr (Timed<Row>) add_timed(kind, table);
      if constexpr (Placed<Row>) add_placed(kind, table);
    });
  }

  void write(const File& file) {
    Output output(file, "writing the log", events_.size());
    Bytes head;
    // Rows that cross the edge of a window begin before the trace does.
    write_head(head, events_.empty() ? trace_.start : std::min(trace_.start, events_.next().key));
    output.write(head);
    const size_t lines = std::ranges::count(head.view(), '\n') + events_.size() + 1;

    Timestamp end = trace_.end;
    output.write_events<Event>(
        [&](Event& event) {
          if (events_.empty()) return false;
          event = events_.next();
          end = std::max(end, event.key);
          events_.advance();
          return true;
        },
        [&](std::span<const Event> events, Bytes& out) {
          for (const Event& event : events) writers_[event.series](out, event);
        });

    Bytes last;
    LineWriter::begin(last, end, "end");
    line_.field(last, "lines", lines);
    LineWriter::end(last);
    output.write(last);
  }

 private:
  using Event = Merge<Timestamp>::Item;

  Timestamp time_of(const Task& task) const {
    return task.create_ts.value_or(life_of(task).first.value_or(trace_.start));
  }
  Timestamp time_of(const TaskDep& link) const { return time_of(trace_.tasks[link.task_id]); }
  /// None for the frame that the task's own line names.
  MaybeTime time_of(const TaskFrame& link) const {
    const Task task = trace_.tasks[link.task_id];
    return link.frame_id == task.frame_id ? MaybeTime() : time_of(task);
  }
  /// After both of its ends, which a reader then knows.
  Timestamp time_of(const Flow& flow) const {
    const auto time = [&](SliceId slice, InstantId instant) {
      return slice ? trace_.slices[slice].ts : trace_.instants[instant].ts;
    };
    return std::max(time(flow.slice_out, flow.instant_out), time(flow.slice_in, flow.instant_in));
  }

  template <typename Row>
  void write_row(Bytes& out, Timestamp ts, std::string_view kind, Id<Row> id) const {
    LineWriter::begin(out, ts, kind);
    if constexpr (kIsOneOf<Row, Process, Thread, Track, Frame, Task, Binary, Callsite>)
      line_.field(out, "id", id);
    if constexpr (std::is_same_v<Row, Slice>) {
      if (slice_in_flow_[id.index()]) line_.field(out, "id", id);
    } else if constexpr (std::is_same_v<Row, Instant>) {
      if (instant_in_flow_[id.index()]) line_.field(out, "id", id);
    }
    write_fields(out, trace_.table<Row>()[id]);
    LineWriter::end(out);
  }

  template <size_t position = 0, typename Row>
  [[gnu::always_inline]] void write_fields(Bytes& out, const Row& row) const {
    if constexpr (position < std::tuple_size_v<decltype(Row::fields())>) {
      constexpr auto kField = std::get<position>(Row::fields());
      if constexpr (!is_implied(kField)) line_.field(out, kField.name, row.*kField.member);
      write_fields<position + 1>(out, row);
    }
  }

  template <typename Row>
  void add_timed(std::string_view kind, const Table<Row>& table) {
    const auto times = table.template column<kMember<Row, Role::kBegin>>();
    events_.add(table.size(), [times](size_t index) { return times[index]; });
    writers_.emplace_back([=, this](Bytes& out, const Event& event) {
      write_row(out, event.key, kind, Id<Row>(event.index));
    });
  }

  template <typename Row>
  void add_placed(std::string_view kind, const Table<Row>& table) {
    const auto rows = in_order_of_time(table, [&](Id<Row> id) { return time_of(table[id]); });
    events_.add(rows->size(), [rows](size_t index) { return (*rows)[index].first; });
    writers_.emplace_back([=, this](Bytes& out, const Event& event) {
      write_row(out, event.key, kind, (*rows)[event.index].second);
    });
  }

  void write_time_base(Bytes& out, const TimeBase& base) const {
    if (!base.boot_id.empty()) line_.field(out, "boot_id", base.boot_id);
    // A log that says nothing is on CLOCK_BOOTTIME.
    line_.field(out, "other_clock", !base[SystemClock::kBoottime]);
    if (base[SystemClock::kBoottime] != 0)
      line_.field(out, "boottime_ns", base[SystemClock::kBoottime]);
    line_.field(out, "monotonic_ns", base[SystemClock::kMonotonic]);
    line_.field(out, "monotonic_raw_ns", base[SystemClock::kMonotonicRaw]);
    line_.field(out, "realtime_ns", base[SystemClock::kRealtime]);
  }

  /// What has no time.
  void write_head(Bytes& out, Timestamp start) const {
    LineWriter::begin(out, start, "begin");
    line_.field(out, "version", kVersion);
    line_.field(out, "origin_ts", trace_.origin);
    write_time_base(out, trace_.time_base);
    LineWriter::end(out);
    for (const std::string& warning : trace_.warnings) {
      LineWriter::begin(out, start, "warning");
      line_.field(out, "message", warning);
      LineWriter::end(out);
    }
    write_owners(out, start);
    for_each_table(trace_, [&]<typename Row>(auto kind, auto, const Table<Row>& table) {
      if constexpr (!Timed<Row> && !Placed<Row> && !kIsOneOf<Row, Process, Thread, Track, Arg>) {
        for (const Id<Row> id : table.ids()) write_row(out, start, kind, id);
      }
    });
  }

  /// A reader numbers these as it first meets them, and a thread's line makes its track. So that
  /// all keep their ids, a row that comes before its parent is only named until the parent is.
  void write_owners(Bytes& out, Timestamp start) const {
    std::vector<std::function<void()>> later;
    const auto introduce = [&]<typename Row>(std::string_view kind, Id<Row> id, Id<Row> parent) {
      if (!parent || parent < id) return write_row(out, start, kind, id);
      LineWriter::begin(out, start, kind);
      line_.field(out, "id", id);
      LineWriter::end(out);
      later.emplace_back([=, this, &out] { write_row(out, start, kind, id); });
    };
    for (const ProcessId id : trace_.processes.ids()) {
      introduce("process", id, trace_.processes[id].parent_upid);
    }
    for (const TrackId id : trace_.tracks.ids()) {
      if (const Track track = trace_.tracks[id]; track.kind == TrackKind::kThread) {
        introduce("thread", track.utid, trace_.threads[track.utid].parent_utid);
      } else {
        write_row(out, start, "track", id);
      }
    }
    for (const auto& write_line : later) write_line();
  }

  const Trace& trace_;
  LineWriter line_;
  std::vector<bool> slice_in_flow_;
  std::vector<bool> instant_in_flow_;
  Merge<Timestamp> events_;
  std::vector<std::function<void(Bytes&, const Event&)>> writers_;  // for each series of events
};

}  // namespace

void write_trace(const Trace& trace, const File& file) { LogWriter(trace).write(file); }

}  // namespace weft::text
