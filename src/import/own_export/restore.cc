#include "import/own_export/restore.h"

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "base/parallel.h"
#include "import/own_export/facts.h"
#include "import/own_export/tasks.h"
#include "trace/perfetto_marks.h"

namespace weft::own_export {
namespace {

using perfetto_marks::flow_prefix;
using perfetto_marks::FlowKind;

class Restorer {
 public:
  explicit Restorer(TraceBuilder& builder) : builder_(builder) {}

  void restore(std::span<const MarkedTrack> marks) {
    gather_lanes(marks);
    find_note_keys();
    restore_instants();
    gone_instants_.resize(builder_.table<Instant>().size());
    restore_rows();
    read_notes_of<Slice>();
    read_notes_of<Instant>();
    restore_flows();
    builder_.remove_if<Slice>([&](SliceId id) { return gone_slices_[id.index()]; });
    builder_.remove_if<Instant>([&](InstantId id) { return gone_instants_[id.index()]; });
    if (note_keys_.empty()) return;
    builder_.remove_if<Arg>([&](Id<Arg> id) { return is_note(builder_[id]); });
  }

 private:
  void gather_lanes(std::span<const MarkedTrack> marks) {
    std::vector<TrackId> homes(builder_.table<Track>().size());
    for (const MarkedTrack& mark : marks) {
      if (mark.upid && mark.process) notes_.renumber(*mark.upid, mark.process);
      if (!mark.track) continue;
      const Track track = builder_[mark.track];
      if (mark.utid && track.utid) notes_.renumber(*mark.utid, track.utid);
      if (mark.is_kernel_only && track.utid) builder_.at<&Thread::kernel_only>(track.utid) = 1;
      if (track.kind != TrackKind::kThread) builder_.at<&Track::device>(mark.track) = mark.device;
      if (track.kind != TrackKind::kAsync) continue;
      if (mark.is_engine) {
        homes[mark.track.index()] = builder_.engine_track(mark.device, track.name);
      } else if (mark.lane_of && builder_[mark.lane_of].kind != TrackKind::kCounter) {
        homes[mark.track.index()] = mark.lane_of;
      }
    }
    const auto move_home = [&]<typename Row>(const Table<Row>& table) {
      for (const Id<Row> id : table.ids()) {
        TrackId& track = builder_.at<&Row::track_id>(id);
        if (homes[track.index()]) track = homes[track.index()];
      }
    };
    move_home(builder_.table<Slice>());
    move_home(builder_.table<Instant>());
  }

  /// Those that may stand among a row's own arguments. Other keys of the group are a program's.
  void find_note_keys() {
    const auto add = [&](std::string_view name) {
      if (const StringId key = notes_.key(name)) note_keys_.push_back(key);
    };
    for (const char* name : {"instant", "frame", "frame_ids", "after", "after_ids", "queue_ns"}) {
      add(name);
    }
    builder_.for_each_table([&]<typename Row>(const std::string& table, auto, const Table<Row>&) {
      if constexpr (requires(Row row) { row.arg_set_id; } || std::is_same_v<Row, TaskRun>) {
        if constexpr (DrawnRow<Row>) add(table + "_id");
        if constexpr (DrawnRow<Row> || kIsOneOf<Row, Slice, Instant, Task>) {
          Row row;
          for_each_note(row, [&](const Column& column, auto&) { add(column.name); });
        }
      }
    });
  }

  bool is_note(const Arg& arg) const {
    return std::ranges::find(note_keys_, arg.key) != note_keys_.end();
  }

  /// None if only notes are in it.
  ArgSetId own_args(ArgSetId set) const {
    const auto is_own = [&](const Arg& arg) { return !is_note(arg); };
    return set && std::ranges::any_of(builder_.args_of(set), is_own) ? set : ArgSetId();
  }

  static Drawn drawn(const Slice& row) {
    return {row.ts, row.dur, row.name, row.track_id, row.arg_set_id};
  }
  static Drawn drawn(const Instant& row) {
    return {row.ts, {}, row.name, row.track_id, row.arg_set_id};
  }

  /// Those that were written as empty slices.
  void restore_instants() {
    if (!notes_.key("instant")) return;
    for (const SliceId id : builder_.table<Slice>().ids()) {
      const Slice slice = builder_[id];
      if (slice.dur != 0 || !notes_.find<bool>(drawn(slice), "instant")) continue;
      instant_of_[id] = builder_.add(
          Instant{slice.ts, slice.name, slice.category, slice.track_id, slice.arg_set_id});
      gone_slices_[id.index()] = true;
    }
  }

  /// The events of category "weft.KIND" that `take` accepts leave their tables.
  void take_all(std::string_view kind, const std::function<bool(const Drawn&)>& take) {
    const StringId wanted = notes_.key(kind);
    if (!wanted) return;
    const auto take_from = [&]<typename Row>(const Table<Row>& table, std::vector<bool>& gone) {
      for (const Id<Row> id : table.ids()) {
        if (table[id].category != wanted || gone[id.index()]) continue;
        gone[id.index()] = take(drawn(table[id]));
      }
    };
    take_from(builder_.table<Slice>(), gone_slices_);
    take_from(builder_.table<Instant>(), gone_instants_);
  }

  /// In the order of the tables, in which a row refers to no later one.
  void restore_rows() {
    builder_.for_each_table([&]<typename Row>(const std::string& table, auto, const Table<Row>&) {
      if constexpr (DrawnRow<Row>) restore_table<Row>(table);
      if constexpr (std::is_same_v<Row, TaskRun>) {
        take_all("task_stage", [&](const Drawn& event) { return tasks_.add_stage(event); });
        tasks_.add_dependencies();
      }
    });
    for (const TaskId id : builder_.table<Task>().ids()) {
      builder_.at<&Task::arg_set_id>(id) = own_args(builder_[id].arg_set_id);
    }
    take_all("recording", [&](const Drawn& event) {
      add_recording(event, notes_, builder_);
      return true;
    });
    // These only show what the others hold.
    for (const char* kind :
         {"frame_alert", "loss_alert", "task_dep", "critical_path", "path_step", "blocked_stack"}) {
      take_all(kind, [](const Drawn&) { return true; });
    }
  }

  template <typename Row>
  void restore_table(const std::string& table) {
    std::vector<std::pair<Id<Row>, Drawn>> numbered;
    take_all(table, [&, id_key = table + "_id"](const Drawn& event) {
      const Id<Row> id = add_row<Row>(event);
      if (const auto old_id = notes_.find<MaybeInt>(event, id_key); id && old_id) {
        notes_.renumber(*old_id, id);
        numbered.emplace_back(id, event);
      }
      return static_cast<bool>(id);
    });
    // Only now can they refer to each other.
    for (const auto& [id, event] : numbered) {
      Row row = builder_[id];
      notes_.fill(row, event);
      builder_.store(id, row);
    }
  }

  template <typename Row>
  Id<Row> add_row(const Drawn& event) {
    Row row;
    if constexpr (Timed<Row>) row.*kMember<Row, Role::kBegin> = event.ts;
    if constexpr (Lasting<Row>) {
      if (event.dur) row.*kMember<Row, Role::kLength> = *event.dur;
    }
    if constexpr (requires { row.track_id; }) row.track_id = event.track;
    if constexpr (requires { row.arg_set_id; }) row.arg_set_id = own_args(event.args);
    notes_.fill(row, event);
    return complete(row, event) ? builder_.add(row) : Id<Row>();
  }

  /// Sets what the event shows in its name or by its track. False if it only has the category of
  /// such a row, as the slices of a JSON export do.
  template <typename Row>
  bool complete(Row& row, const Drawn& event) {
    const Track track = builder_[event.track];
    if constexpr (std::is_same_v<Row, Frame>) {
      row.dur = row.status == FrameStatus::kIncomplete ? MaybeInt() : row.dur.value_or(0);
      return static_cast<bool>(notes_.find<MaybeInt>(event, "frame_id"));
    } else if constexpr (std::is_same_v<Row, Log>) {
      row.message = event.name;
      return static_cast<bool>(notes_.find<StringId>(event, "level"));
    } else if constexpr (std::is_same_v<Row, Loss>) {
      if (row.utid) row.upid = builder_[row.utid].upid;
      return static_cast<bool>(row.source);
    } else if constexpr (std::is_same_v<Row, TaskRun>) {
      row.device = track.device;
      row.engine = track.name;
      if (track.kind == TrackKind::kEngine) row.task_id = tasks_.find_or_add(event, event.name);
    } else if constexpr (std::is_same_v<Row, Stall>) {
      row.kind = named<StallKind>(builder_[event.name].substr(0, builder_[event.name].find(' ')));
    }
    if constexpr (std::is_same_v<Row, FrameScope>) return static_cast<bool>(row.frame_id);
    if constexpr (std::is_same_v<Row, TaskScope>) return static_cast<bool>(row.task_id);
    return !kIsOneOf<Row, TaskRun, Stall> || track.kind == TrackKind::kEngine;
  }

  template <typename Row>
  void read_notes_of() {
    if (note_keys_.empty()) return;
    in_parallel_runs(builder_.table<Row>().size(), 65'536, [&](size_t begin, size_t end) {
      for (size_t index = begin; index < end; ++index) {
        Row row = builder_[Id<Row>(index)];
        if (!row.arg_set_id) continue;
        notes_.fill(row, drawn(row));
        row.arg_set_id = own_args(row.arg_set_id);
        builder_.store(Id<Row>(index), row);
      }
    });
  }

  void restore_flows() {
    const auto move_to_instant = [&](SliceId& slice, InstantId& instant) {
      if (instant_of_.contains(slice)) instant = instant_of_[std::exchange(slice, {})];
    };
    for (const Id<Flow> id : builder_.table<Flow>().ids()) {
      Flow flow = builder_[id];
      move_to_instant(flow.slice_out, flow.instant_out);
      move_to_instant(flow.slice_in, flow.instant_in);
      const uint64_t prefix = static_cast<uint64_t>(*flow.trace_id) >> 32;
      if (prefix == flow_prefix(FlowKind::kProgramBackward)) {
        std::swap(flow.slice_out, flow.slice_in);
        std::swap(flow.instant_out, flow.instant_in);
      }
      if (prefix >> 8 == flow_prefix(FlowKind::kProgram) >> 8) flow.trace_id = {};
      builder_.store(id, flow);
    }
  }

  TraceBuilder& builder_;
  Notes notes_{builder_};
  Tasks tasks_{builder_, notes_};
  std::vector<StringId> note_keys_;
  HashMap<SliceId, InstantId> instant_of_;
  std::vector<bool> gone_slices_ = std::vector<bool>(builder_.table<Slice>().size());
  std::vector<bool> gone_instants_;
};

}  // namespace

void restore(std::span<const MarkedTrack> marks, TraceBuilder& builder) {
  Restorer(builder).restore(marks);
}

}  // namespace weft::own_export
