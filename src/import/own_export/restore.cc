#include "import/own_export/restore.h"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "import/own_export/facts.h"
#include "import/own_export/work.h"
#include "trace/perfetto_marks.h"
#include "trace/reorder.h"

namespace weft::own_export {
namespace {

using perfetto_marks::flow_prefix;
using perfetto_marks::FlowKind;

/// Those of slices, instants and tasks. Other keys of the group are a program's own.
constexpr std::array kNotesOnKeptRows = {
    "instant",   "incomplete", "frame_id",  "task_id",  "kind",     "device",   "frame",
    "frame_ids", "after",      "after_ids", "queue_ns", "start_ts", "finish_ts"};

class Restorer {
 public:
  explicit Restorer(TraceBuilder& builder)
      : builder_(builder), trace_(builder.trace()), work_(builder, threads_) {}

  void restore(std::span<const MarkedTrack> marks) {
    gather_lanes(marks);
    restore_instants();
    gone_slices_.resize(trace_.slices.size());
    gone_instants_.resize(trace_.instants.size());
    restore_rows();
    read_slice_notes();
    restore_flows();
    remove_what_was_restored();
  }

 private:
  void gather_lanes(std::span<const MarkedTrack> marks) {
    std::vector<TrackId> homes(trace_.tracks.size());
    for (const MarkedTrack& mark : marks) {
      const Track track = trace_.tracks[mark.track];
      if (mark.utid && track.utid) threads_.slot(*mark.utid) = track.utid;
      if (track.kind != TrackKind::kThread)
        trace_.tracks.at<&Track::device>(mark.track) = mark.device;
      if (track.kind != TrackKind::kAsync) continue;
      if (mark.is_engine) {
        homes[mark.track.index()] = builder_.engine_track(mark.device, track.name);
      } else if (mark.lane_of && trace_.tracks[mark.lane_of].kind != TrackKind::kCounter) {
        homes[mark.track.index()] = mark.lane_of;
      }
    }
    for (const std::span tracks :
         {trace_.slices.column<&Slice::track_id>(), trace_.instants.column<&Instant::track_id>()}) {
      for (TrackId& track : tracks) {
        if (homes[track.index()]) track = homes[track.index()];
      }
    }
  }

  Drawn drawn(const Slice& slice) const {
    return {trace_, slice.ts, slice.dur, slice.name, slice.track_id, slice.arg_set_id};
  }

  /// Those that were written as empty slices.
  void restore_instants() {
    if (!trace_.strings.find("weft.instant")) return;
    instant_of_.resize(trace_.slices.size());
    for (const SliceId id : trace_.slices.ids()) {
      const Slice slice = trace_.slices[id];
      if (slice.dur != 0 || !drawn(slice).number("instant")) continue;
      instant_of_[id.index()] = trace_.instants.add(
          {slice.ts, slice.name, slice.category, slice.track_id, slice.arg_set_id});
    }
  }

  /// The events of `category` that `take` accepts leave their tables.
  template <typename Take>
  void take_all(std::string_view category, Take take) {
    const StringId wanted = trace_.strings.find(category);
    if (!wanted) return;
    for (const SliceId id : trace_.slices.ids()) {
      if (trace_.slices[id].category == wanted)
        gone_slices_[id.index()] = take(drawn(trace_.slices[id]));
    }
    for (const InstantId id : trace_.instants.ids()) {
      const Instant mark = trace_.instants[id];
      if (mark.category != wanted) continue;
      gone_instants_[id.index()] =
          take(Drawn{trace_, mark.ts, 0, mark.name, mark.track_id, mark.arg_set_id});
    }
  }

  void restore_rows() {
    using Add = bool (Work::*)(const Drawn&);
    for (const auto& [category, add] : {std::pair<const char*, Add>{"weft.frame", &Work::add_frame},
                                        {"weft.frame_scope", &Work::add_frame_scope},
                                        {"weft.task_run", &Work::add_run},
                                        {"weft.task_stage", &Work::add_stage},
                                        {"weft.task_scope", &Work::add_task_scope},
                                        {"weft.stall", &Work::add_stall}}) {
      take_all(category, [this, add = add](const Drawn& event) { return (work_.*add)(event); });
    }
    work_.add_dependencies();
    take_all("weft.recording", [&](const Drawn& event) { return add_recording(event, builder_); });
    take_all("weft.loss", [&](const Drawn& event) { return add_loss(event, threads_, trace_); });
    take_all("weft.log", [&](const Drawn& event) { return add_log(event, trace_); });
    // These only show what the others hold.
    for (const char* category : {"weft.frame_alert", "weft.loss_alert", "weft.task_dep",
                                 "weft.critical_path", "weft.path_step"}) {
      take_all(category, [](const Drawn&) { return true; });
    }
  }

  void read_slice_notes() {
    for (const SliceId id : trace_.slices.ids()) {
      const Drawn event = drawn(trace_.slices[id]);
      if (!event.args) continue;
      if (event.number("incomplete")) trace_.slices.at<&Slice::incomplete>(id) = 1;
      trace_.slices.at<&Slice::frame_id>(id) = work_.frame_of(event);
      trace_.slices.at<&Slice::task_id>(id) = work_.task_of(event);
    }
  }

  void restore_flows() {
    const auto move_to_instant = [&](SliceId& slice, InstantId& instant) {
      if (!slice || instant_of_.empty() || !instant_of_[slice.index()]) return;
      instant = instant_of_[std::exchange(slice, {}).index()];
    };
    Table<Flow> flows;
    for (Flow flow : trace_.flows.rows()) {
      move_to_instant(flow.slice_out, flow.instant_out);
      move_to_instant(flow.slice_in, flow.instant_in);
      const uint64_t prefix = static_cast<uint64_t>(*flow.trace_id) >> 32;
      if (prefix == flow_prefix(FlowKind::kProgramBackward)) {
        std::swap(flow.slice_out, flow.slice_in);
        std::swap(flow.instant_out, flow.instant_in);
      }
      if (prefix >> 8 == flow_prefix(FlowKind::kProgram) >> 8) flow.trace_id = {};
      flows.add(flow);
    }
    trace_.flows = std::move(flows);
  }

  template <typename Row>
  void remove(Table<Row>& table, const std::vector<bool>& gone) {
    std::vector<Id<Row>> kept;
    for (const Id<Row> id : table.ids()) {
      if (!gone[id.index()]) kept.push_back(id);
    }
    if (kept.size() != table.size()) select_rows(trace_, table, kept);
  }

  void remove_what_was_restored() {
    for (size_t index = 0; index < instant_of_.size(); ++index) {
      if (instant_of_[index]) gone_slices_[index] = true;
    }
    remove(trace_.slices, gone_slices_);
    remove(trace_.instants, gone_instants_);
    drop_dangling_links(trace_);

    std::vector<StringId> notes;
    notes.reserve(kNotesOnKeptRows.size());
    for (const std::string_view key : kNotesOnKeptRows)
      notes.push_back(trace_.strings.find(std::string(kNotePrefix).append(key)));
    filter_rows(trace_, trace_.args, [&](const Arg& arg) {
      return !arg.key || std::ranges::find(notes, arg.key) == notes.end();
    });
    for (const std::span sets : {trace_.slices.column<&Slice::arg_set_id>(),
                                 trace_.instants.column<&Instant::arg_set_id>(),
                                 trace_.tasks.column<&Task::arg_set_id>()}) {
      for (ArgSetId& set : sets) {
        if (set && trace_.args_of(set).empty()) set = {};
      }
    }
  }

  TraceBuilder& builder_;
  Trace& trace_;
  Renumbering<Thread> threads_;
  Work work_;
  std::vector<InstantId> instant_of_;  // by slice
  std::vector<bool> gone_slices_;
  std::vector<bool> gone_instants_;
};

}  // namespace

void restore(std::span<const MarkedTrack> marks, TraceBuilder& builder) {
  Restorer(builder).restore(marks);
}

}  // namespace weft::own_export
