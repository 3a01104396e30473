// Which lines there are, and in what order. They follow the tables' own lists of columns, so a new
// table or column needs no code here.
#include "export/text/writer.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <queue>
#include <tuple>

#include "base/progress.h"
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

/// The lines of one table that are still to be written.
struct Run {
  size_t size = 0;
  std::function<Timestamp(size_t)> time_at;
  std::function<void(size_t)> write_at;
  size_t next = 0;
};

class LogWriter {
 public:
  LogWriter(const Trace& trace, const File& file)
      : trace_(trace),
        line_(trace, file),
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

  void write() {
    // Rows that cross the edge of a window begin before the trace does.
    Timestamp start = trace_.start;
    for (const Run& run : runs_) start = std::min(start, run.time_at(0));
    write_head(start);
    line_.begin(std::max(write_events(), trace_.end), "end");
    line_.field("lines", line_.lines() + 1);
    line_.end();
    line_.flush();
  }

 private:
  Timestamp time_of(const Task& task) const {
    return task.create_ts.value_or(life_of(task).first.value_or(trace_.start));
  }
  Timestamp time_of(const TaskDep& link) const { return time_of(trace_.tasks[link.task_id]); }
  Timestamp time_of(const TaskFrame& link) const { return time_of(trace_.tasks[link.task_id]); }
  /// After both of its ends, which a reader then knows.
  Timestamp time_of(const Flow& flow) const {
    const auto time = [&](SliceId slice, InstantId instant) {
      return slice ? trace_.slices[slice].ts : trace_.instants[instant].ts;
    };
    return std::max(time(flow.slice_out, flow.instant_out), time(flow.slice_in, flow.instant_in));
  }

  template <typename Row>
  void write_row(Timestamp ts, std::string_view kind, const Table<Row>& table, Id<Row> id) {
    line_.begin(ts, kind);
    if constexpr (kIsOneOf<Row, Process, Thread, Track, Frame, Task>) line_.field("id", id);
    if constexpr (std::is_same_v<Row, Slice>) {
      if (slice_in_flow_[id.index()]) line_.field("id", id);
    } else if constexpr (std::is_same_v<Row, Instant>) {
      if (instant_in_flow_[id.index()]) line_.field("id", id);
    }
    const Row row = table[id];
    const auto write_field = [&](const auto& field) {
      if (!is_implied(field)) line_.field(field.name, row.*field.member);
    };
    std::apply([&](const auto&... fields) { (write_field(fields), ...); }, Row::fields());
    line_.end();
  }

  template <typename Row>
  void add_timed(std::string_view kind, const Table<Row>& table) {
    if (table.empty()) return;
    const auto times = table.template column<kMember<Row, Role::kBegin>>();
    runs_.push_back(
        {table.size(), [times](size_t i) { return times[i]; },
         [=, this, &table](size_t i) { write_row(times[i], kind, table, Id<Row>(i)); }});
  }

  template <typename Row>
  void add_placed(std::string_view kind, const Table<Row>& table) {
    std::vector<Id<Row>> order;
    for (const Id<Row> id : table.ids()) {
      if constexpr (std::is_same_v<Row, TaskFrame>) {
        if (table[id].frame_id == trace_.tasks[table[id].task_id].frame_id) continue;
      }
      order.push_back(id);
    }
    if (order.empty()) return;
    const auto time = [this, &table](Id<Row> id) { return time_of(table[id]); };
    std::ranges::stable_sort(order, {}, time);
    runs_.push_back(
        {order.size(), [=](size_t i) { return time(order[i]); },
         [=, this, &table](size_t i) { write_row(time(order[i]), kind, table, order[i]); }});
  }

  void write_time_base(const TimeBase& base) {
    if (!base.boot_id.empty()) line_.text_field("boot_id", base.boot_id);
    // A log that says nothing is on CLOCK_BOOTTIME.
    line_.field("other_clock", !base[SystemClock::kBoottime]);
    if (base[SystemClock::kBoottime] != 0) line_.field("boottime_ns", base[SystemClock::kBoottime]);
    line_.field("monotonic_ns", base[SystemClock::kMonotonic]);
    line_.field("monotonic_raw_ns", base[SystemClock::kMonotonicRaw]);
    line_.field("realtime_ns", base[SystemClock::kRealtime]);
  }

  /// What has no time.
  void write_head(Timestamp start) {
    line_.begin(start, "begin");
    line_.field("version", kVersion);
    line_.field("origin_ts", trace_.origin);
    write_time_base(trace_.time_base);
    line_.end();
    for (const std::string& warning : trace_.warnings) {
      line_.begin(start, "warning");
      line_.text_field("message", warning);
      line_.end();
    }
    write_owners(start);
    for_each_table(trace_, [&]<typename Row>(auto kind, auto, const Table<Row>& table) {
      if constexpr (!Timed<Row> && !Placed<Row> && !kIsOneOf<Row, Process, Thread, Track, Arg>) {
        for (const Id<Row> id : table.ids()) write_row(start, kind, table, id);
      }
    });
  }

  /// A reader numbers these as it first meets them, and a thread's line makes its track. So that
  /// all keep their ids, a row that comes before its parent is only named until the parent is.
  void write_owners(Timestamp start) {
    std::vector<std::function<void()>> later;
    const auto introduce = [&]<typename Row>(std::string_view kind, const Table<Row>& table,
                                             Id<Row> id, Id<Row> parent) {
      if (!parent || parent < id) return write_row(start, kind, table, id);
      line_.begin(start, kind);
      line_.field("id", id);
      line_.end();
      later.emplace_back([=, this, &table] { write_row(start, kind, table, id); });
    };
    for (const ProcessId id : trace_.processes.ids()) {
      introduce("process", trace_.processes, id, trace_.processes[id].parent_upid);
    }
    for (const TrackId id : trace_.tracks.ids()) {
      if (const Track track = trace_.tracks[id]; track.kind == TrackKind::kThread) {
        introduce("thread", trace_.threads, track.utid, trace_.threads[track.utid].parent_utid);
      } else {
        write_row(start, "track", trace_.tracks, id);
      }
    }
    for (const auto& write_line : later) write_line();
  }

  /// Returns the time of the last.
  Timestamp write_events() {
    using Head = std::pair<Timestamp, size_t>;
    std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;
    uint64_t total = 0;
    for (size_t i = 0; i < runs_.size(); ++i) {
      heads.emplace(runs_[i].time_at(0), i);
      total += runs_[i].size;
    }
    Progress progress("writing the log", total);
    Timestamp last = kMinTimestamp;
    for (uint64_t done = 1; !heads.empty(); ++done) {
      const auto [ts, index] = heads.top();
      heads.pop();
      last = ts;
      Run& run = runs_[index];
      run.write_at(run.next++);
      if (run.next < run.size) heads.emplace(run.time_at(run.next), index);
      if (done % 65536 == 0) progress.update(done);
    }
    return last;
  }

  const Trace& trace_;
  LineWriter line_;
  std::vector<bool> slice_in_flow_;
  std::vector<bool> instant_in_flow_;
  /// None is empty.
  std::vector<Run> runs_;
};

}  // namespace

void write_trace(const Trace& trace, const File& file) { LogWriter(trace, file).write(); }

}  // namespace weft::text
