#include "export/chrome/writer.h"

#include <map>
#include <tuple>

#include "export/chrome/event_file.h"
#include "export/lanes.h"
#include "trace/titles.h"
#include "trace/track_work.h"

namespace weft::chrome {
namespace {

/// What the format calls processes, in the order in which they are shown.
enum class Owner : uint8_t { kFrames, kTasks, kProcess, kDevice, kMachine };

struct Event {
  Timestamp ts;
  MaybeInt dur;  // none for an instant
  std::string_view name;
  std::string_view category;
  ArgSetId args;
  FrameId frame;
  TaskId task;
  SliceId slice;
  TrackId ran_on;  // where its row does not tell
  bool incomplete = false;
};

struct Row {
  int32_t pid = 0;
  std::string name;
  MaybeInt tid;
  std::vector<Event> events;
};

struct Stage {
  std::string_view name;
  MaybeTime Task::* ts;
  ThreadId Task::* thread;
};
constexpr std::array kMarks = {Stage{"create", &Task::create_ts, &Task::create_utid},
                               Stage{"submit", &Task::submit_ts, &Task::submit_utid},
                               Stage{"wait", &Task::wait_ts, &Task::wait_utid},
                               Stage{"done", &Task::done_ts, &Task::done_utid},
                               Stage{"release", &Task::release_ts, &Task::release_utid}};

class Writer {
 public:
  Writer(const Trace& trace, View view, const File& file)
      : trace_(trace), view_(view), out_(trace, file), addresses_(trace.slices.size()) {}

  void write() {
    add_frames();
    for (const TaskId id : trace_.tasks.ids()) view_ == View::kTask ? add_life(id) : add_marks(id);
    for_each_work(trace_, [this](const TrackWork& work) { add_work(work); });
    add_the_rest();
    size_t rank = 0;
    for (auto& [key, row] : rows_) write_row(row, rank++);
    write_counters();
    write_arrows();
    out_.finish();
  }

 private:
  enum class RowKind : uint8_t { kStream, kTask, kThread, kTrack, kCpu, kLosses };

  std::string_view text(StringId id) const { return trace_.strings[id]; }
  /// For text that the trace does not have.
  std::string_view keep(std::string_view made) { return made_[made_.intern(made)]; }

  int32_t pid_of(Owner owner, uint32_t id = 0) {
    const auto [entry, is_new] = pids_.try_emplace({owner, id});
    if (!is_new) return entry->second;
    std::string name = owner == Owner::kFrames ? "Frames" : "Machine";
    MaybeInt pid;
    if (owner == Owner::kDevice) name = text(StringId(id));
    if (owner == Owner::kTasks)
      name = StringId(id) ? fmt::format("Tasks on {}", text(StringId(id))) : "Tasks";
    if (const ProcessId process(id); owner == Owner::kProcess) {
      name = title_of(trace_, process);
      if (process) pid = trace_.processes[process].pid;
    }
    return entry->second = out_.add_process(name, pid, static_cast<int>(owner));
  }

  int32_t pid_of(const Track& track) {
    if (track.device) return pid_of(Owner::kDevice, track.device.index());
    const ProcessId process = track.utid ? trace_.threads[track.utid].upid : track.upid;
    return process ? pid_of(Owner::kProcess, process.index()) : pid_of(Owner::kMachine);
  }

  void add(RowKind kind, uint32_t id, const Event& event, auto make_row) {
    auto row = rows_.find({kind, id});
    if (row == rows_.end()) row = rows_.emplace(std::pair(kind, id), make_row()).first;
    row->second.events.push_back(event);
  }

  void add(ThreadId id, const Event& event) {
    add(RowKind::kThread, id.index(), event, [&] {
      const Thread thread = id ? trace_.threads[id] : Thread();
      return Row{pid_of(Owner::kProcess, thread.upid.index()), title_of(trace_, id), thread.tid};
    });
  }

  void add(TrackId id, const Event& event) {
    const Track track = id ? trace_.tracks[id] : Track();
    if (track.kind == TrackKind::kThread) return add(track.utid, event);
    add(RowKind::kTrack, id.index(), event,
        [&] { return Row{pid_of(track), title_of(trace_, id)}; });
  }

  void add(TaskId id, const Event& event) {
    add(RowKind::kTask, id.index(), event, [&] {
      const Task task = trace_.tasks[id];
      return Row{pid_of(Owner::kTasks, task.device.index()),
                 task.frame_id ? fmt::format("{}, frame {}", text(task.name),
                                             trace_.frames[task.frame_id].number)
                               : fmt::format("{}, task {}", text(task.name), id.index())};
    });
  }

  void add_frames() {
    for (const FrameId id : trace_.frames.ids()) {
      const Frame frame = trace_.frames[id];
      const std::string name =
          frame.status == FrameStatus::kOk
              ? fmt::format("frame {}", frame.number)
              : fmt::format("{} frame {}", name_of(frame.status), frame.number);
      add(RowKind::kStream, frame.stream.index(),
          {.ts = frame.ts,
           .dur = frame.dur,
           .name = keep(name),
           .category = "weft.frame",
           .frame = id},
          [&] { return Row{pid_of(Owner::kFrames), std::string(text(frame.stream))}; });
    }
  }

  /// The time between two stages is named for what the task was in it.
  void add_life(TaskId id) {
    const Task task = trace_.tasks[id];
    const auto [first, last] = life_of(task);
    if (!first) return;
    add(id,
        {*first, *last - *first, text(task.name), "weft.task", task.arg_set_id, task.frame_id, id});
    const auto add_stage = [&](std::string_view name, MaybeTime from, MaybeTime to) {
      if (from && to && *from <= *to) add(id, {*from, *to - *from, name, "weft.task_stage"});
    };
    add_stage("created", task.create_ts, task.submit_ts);
    add_stage("queued", task.submit_ts, task.start_ts);
    add_stage("running", task.start_ts, task.finish_ts);
    add_stage("finished", task.finish_ts, task.done_ts);
    add_stage("done", task.done_ts, task.release_ts);
    if (task.wait_ts) add(id, {*task.wait_ts, {}, "wait", "weft.task_stage"});
  }

  void add_marks(TaskId id) {
    const Task task = trace_.tasks[id];
    for (const Stage& stage : kMarks) {
      if (!(task.*stage.ts) || !(task.*stage.thread)) continue;
      add(task.*stage.thread, {.ts = *(task.*stage.ts),
                               .name = keep(fmt::format("{} {}", stage.name, text(task.name))),
                               .category = "weft.task_stage",
                               .frame = task.frame_id,
                               .task = id});
    }
  }

  void add_for_task(TrackId track, Event event) {
    if (view_ == View::kThread || !event.task) return add(track, event);
    event.ran_on = track;
    add(event.task, event);
  }

  void add_work(const TrackWork& work) {
    add_for_task(work.track, {work.ts,
                              work.dur,
                              text(work.name),
                              work.slice ? text(work.category) : "weft.task_run",
                              work.args,
                              work.frame,
                              work.task,
                              work.slice,
                              {},
                              work.incomplete});
  }

  void add_the_rest() {
    for (const Stall stall : trace_.stalls.rows()) {
      add_for_task(stall.track_id,
                   {.ts = stall.ts,
                    .dur = stall.dur,
                    .name = stall.kind == StallKind::kUnknown
                                ? "stall"
                                : keep(fmt::format("{} stall", name_of(stall.kind))),
                    .category = "weft.stall",
                    .task = stall.task_id});
    }
    for (const Instant mark : trace_.instants.rows())
      add(mark.track_id, {mark.ts, {}, text(mark.name), text(mark.category), mark.arg_set_id});
    for (const Log log : trace_.logs.rows()) {
      add(log.track_id,
          {log.ts, {}, text(log.message), keep(fmt::format("weft.log.{}", name_of(log.level)))});
    }
    for (const Sched row : trace_.sched.rows()) {
      if (!row.utid) continue;
      add(RowKind::kCpu, row.cpu, {row.ts, row.dur, keep(title_of(trace_, row.utid)), "weft.sched"},
          [&] { return Row{pid_of(Owner::kMachine), fmt::format("CPU {}", row.cpu)}; });
    }
    for (const Loss loss : trace_.losses.rows()) {
      add(RowKind::kLosses, 0,
          {loss.ts, loss.dur, keep(fmt::format("events lost: {}", text(loss.source))), "weft.loss"},
          [&] { return Row{pid_of(Owner::kFrames), "Losses"}; });
    }
  }

  /// A thread of the format is a stack, so what overlaps without nesting gets a further one.
  void write_row(Row& row, size_t rank) {
    std::ranges::stable_sort(row.events, {}, [](const Event& event) {
      return std::pair(event.ts, -event.dur.value_or(0));
    });
    Lanes lanes;
    const RowId only = lanes.add_row();
    std::vector<Address> threads;
    LaneId previous = lanes.first_lane(only);
    MaybeTime instants_at;
    for (const Event& event : row.events) {
      const Timestamp end = event.ts + event.dur.value_or(0);
      // Perfetto stacks instants of one time on each other, so they count towards a lane's depth.
      while (instants_at != end && lanes.close_next(event.ts)) {
      }
      if (end == event.ts) instants_at = end;
      previous = lanes.choose(only, end,
                              lanes.encloses(previous, end) ? previous : lanes.first_lane(only));
      lanes.open(previous, end);
      while (threads.size() <= previous.index()) {
        threads.push_back(
            threads.empty()
                ? out_.add_thread(row.pid, row.name, row.tid, rank)
                : out_.add_thread(row.pid, fmt::format("{} ({})", row.name, threads.size() + 1), {},
                                  rank));
      }
      write_event(threads[previous.index()], event);
    }
    row.events = {};
  }

  void write_event(Address address, const Event& event) {
    std::vector<Note> notes;
    if (event.frame) notes.push_back({"weft_frame", trace_.frames[event.frame].number});
    if (event.task) notes.push_back({"weft_task_id", int64_t{event.task.index()}});
    if (event.ran_on) notes.push_back({"weft_ran_on", keep(title_of(trace_, event.ran_on))});
    if (event.incomplete) notes.push_back({"weft_incomplete", int64_t{1}});
    out_.add_event(address, event.ts, event.dur, event.name, event.category, event.args, notes);
    if (event.slice) addresses_[event.slice.index()] = address;
  }

  /// The format tells counters apart by process and name alone.
  void write_counters() {
    std::map<std::pair<int32_t, std::string>, int> uses;
    std::vector<std::pair<int32_t, std::string>> counters(trace_.tracks.size());
    for (const Counter sample : trace_.counters.rows()) {
      auto& counter = counters[sample.track_id.index()];
      if (counter.second.empty()) {
        counter = {pid_of(trace_.tracks[sample.track_id]), title_of(trace_, sample.track_id)};
        if (const int use = ++uses[counter]; use > 1) counter.second += fmt::format(" ({})", use);
      }
      out_.add_sample(counter.first, sample.ts, counter.second, sample.value);
    }
  }

  /// The format's arrows run forwards, between slices that are open at the time.
  void write_arrows() {
    for (const Flow flow : trace_.flows.rows()) {
      if (!flow.slice_out || !flow.slice_in) continue;
      const Slice from = trace_.slices[flow.slice_out];
      const Slice to = trace_.slices[flow.slice_in];
      const Timestamp arrival = std::max(from.ts, to.ts);
      if (from.dur == 0 || arrival >= to.ts + to.dur) continue;
      out_.add_arrow(addresses_[flow.slice_out.index()], from.ts, addresses_[flow.slice_in.index()],
                     arrival);
    }
  }

  const Trace& trace_;
  View view_;
  EventFile out_;
  StringPool made_;
  std::map<std::pair<Owner, uint32_t>, int32_t> pids_;
  std::map<std::pair<RowKind, uint32_t>, Row> rows_;
  std::vector<Address> addresses_;  // by slice
};

}  // namespace

void write_trace(const Trace& trace, View view, const File& file) {
  Writer(trace, view, file).write();
}

}  // namespace weft::chrome
