#include "export/chrome/writer.h"

#include <functional>
#include <map>

#include "export/chrome/rows.h"
#include "export/lanes.h"
#include "export/output.h"
#include "trace/titles.h"

namespace weft::chrome {
namespace {

/// What the format calls processes, in the order in which they are shown.
enum class Owner : uint8_t { kFrames, kTasks, kProcess, kDevice, kMachine };

/// A thread of the format is a stack, so what overlaps without nesting gets a further lane.
class Stacks {
 public:
  /// Events come in order of time, the longer first.
  size_t lane_of(const Event& event) {
    const Timestamp end = event.ts + event.dur.value_or(0);
    // Perfetto stacks instants of one time on each other, so they count towards a lane's depth.
    while (instants_at_ != end && lanes_.close_next(event.ts)) {
    }
    if (end == event.ts) instants_at_ = end;
    previous_ = lanes_.choose(row_, end, lanes_.encloses(previous_, end) ? previous_ : LaneId(0));
    lanes_.open(previous_, end);
    return previous_.index();
  }

 private:
  Lanes lanes_;
  RowId row_ = lanes_.add_row();
  LaneId previous_{0};
  MaybeTime instants_at_;
};

/// All cores read it, so it shares no cache line with the variables of the one that places events.
class alignas(128) Writer {
 public:
  Writer(const Trace& trace, View view)
      : trace_(trace),
        json_(trace),
        source_(trace, view),
        rows_(source_.collect()),
        addresses_(trace.flows.empty() ? 0 : trace.slices.size()) {}

  void write(const File& file) {
    size_t steps = trace_.counters.size() + trace_.flows.size();
    Bytes head;
    EventFile::begin(head);
    for (Row& row : rows_) {
      row.pid = pid_of(head, row.key);
      steps += row.events.size();
    }
    Output output(file, "writing JSON", steps);
    output.write(head);
    write_rows(output);
    write_counters(output);
    write_arrows(output);
    Bytes tail;
    json_.end(tail);
    output.write(tail);
  }

 private:
  struct PlacedEvent {
    Event event;
    Address address;
    uint32_t row = 0;
    uint32_t lane = 0;
    bool opens_lane = false;
  };

  /// A process that is new is described in `out`.
  int32_t pid_of(Bytes& out, Owner owner, uint32_t id = 0) {
    const auto [entry, is_new] = pids_.try_emplace({owner, id});
    if (!is_new) return entry->second;
    std::string name = owner == Owner::kFrames ? "Frames" : "Machine";
    MaybeInt pid;
    if (owner == Owner::kDevice) name = trace_.strings[StringId(id)];
    if (owner == Owner::kTasks)
      name = StringId(id) ? fmt::format("Tasks on {}", trace_.strings[StringId(id)]) : "Tasks";
    if (const ProcessId process(id); owner == Owner::kProcess) {
      name = title_of(trace_, process);
      if (process) pid = trace_.processes[process].pid;
    }
    return entry->second = json_.add_process(out, name, pid, static_cast<int>(owner));
  }

  int32_t pid_of(Bytes& out, const Track& track) {
    if (track.device) return pid_of(out, Owner::kDevice, track.device.index());
    const ProcessId process = track.utid ? trace_.threads[track.utid].upid : track.upid;
    return process ? pid_of(out, Owner::kProcess, process.index()) : pid_of(out, Owner::kMachine);
  }

  int32_t pid_of(Bytes& out, Row::Key row) {
    switch (row.kind) {
      case Row::Kind::kTask:
        return pid_of(out, Owner::kTasks, trace_.tasks[TaskId(row.index)].device.index());
      case Row::Kind::kThread: return pid_of(out, Owner::kProcess, thread_of(row).upid.index());
      case Row::Kind::kTrack: return pid_of(out, trace_.tracks[TrackId(row.index)]);
      case Row::Kind::kCpu: return pid_of(out, Owner::kMachine);
      default: return pid_of(out, Owner::kFrames);
    }
  }

  Thread thread_of(Row::Key row) const {
    const ThreadId id(row.index);
    return row.kind == Row::Kind::kThread && id ? trace_.threads[id] : Thread();
  }

  void write_rows(Output& output) {
    std::ranges::sort(rows_, {}, &Row::key);
    uint32_t row = 0;
    size_t next = 0;
    Stacks stacks;
    std::vector<Address> lanes;
    const auto next_event = [&](PlacedEvent& placed) {
      if (row < rows_.size() && next == rows_[row].events.size()) {
        rows_[row++].events = std::vector<Event>();
        next = 0;
      }
      if (row == rows_.size()) return false;
      if (next == 0) {
        sort_events(rows_[row].events);
        stacks = {};
        lanes.clear();
      }
      placed.event = rows_[row].events[next];
      placed.row = row;
      placed.lane = static_cast<uint32_t>(stacks.lane_of(rows_[row].events[next++]));
      placed.opens_lane = placed.lane == lanes.size();
      if (placed.opens_lane) {
        const MaybeInt tid = lanes.empty() ? thread_of(rows_[row].key).tid : MaybeInt();
        lanes.push_back({rows_[row].pid, json_.claim_tid(tid)});
      }
      placed.address = lanes[placed.lane];
      return true;
    };
    output.write_events<PlacedEvent>(next_event, std::bind_front(&Writer::write_events, this));
  }

  static void sort_events(std::vector<Event>& events) {
    const auto position = [](const Event& event) {
      return std::pair(event.ts, -event.dur.value_or(0));
    };
    if (!std::ranges::is_sorted(events, {}, position))
      std::ranges::stable_sort(events, {}, position);
  }

  void write_events(std::span<const PlacedEvent> events, Bytes& out) {
    // A row's events lie far apart in their tables. A loop that only reads them waits for several
    // at once.
    std::vector<Details> details(events.size());
    std::deque<std::string> made;
    for (size_t i = 0; i < events.size(); ++i) details[i] = source_.describe(events[i].event, made);

    for (size_t i = 0; i < events.size(); ++i) {
      const auto& [event, address, row, lane, opens_lane] = events[i];
      if (opens_lane) {
        std::string title = source_.title(rows_[row].key);
        if (lane != 0) title += fmt::format(" ({})", lane + 1);
        EventFile::add_thread(out, address, title, row);
      }
      json_.add_event(out, address, event.ts, event.dur, details[i]);
      if (event.kind == Event::Kind::kSlice && !addresses_.empty())
        addresses_[event.index] = address;
    }
  }

  /// The format tells counters apart by process and name alone.
  void write_counters(Output& output) {
    struct Series {
      Id<Counter> first;
      Bytes process;  // its description, if this is the first that has it
      int32_t pid = 0;
      std::string name;
    };
    if (trace_.counters.empty()) return;
    std::vector<Series> tracks(trace_.tracks.size());
    std::map<std::pair<int32_t, std::string>, int> uses;
    size_t next = 0;
    const auto next_sample = [&](Id<Counter>& id) {
      if (next == trace_.counters.size()) return false;
      id = Id<Counter>(next++);
      const TrackId track = trace_.counters[id].track_id;
      if (Series& series = tracks[track.index()]; !series.first) {
        series.first = id;
        series.pid = pid_of(series.process, trace_.tracks[track]);
        series.name = title_of(trace_, track);
        if (const int use = ++uses[{series.pid, series.name}]; use > 1)
          series.name += fmt::format(" ({})", use);
      }
      return true;
    };
    output.write_events<Id<Counter>>(next_sample, [&](const auto& ids, Bytes& out) {
      for (const Id<Counter> id : ids) {
        const Counter sample = trace_.counters[id];
        const Series& series = tracks[sample.track_id.index()];
        if (id == series.first) out.add(series.process.view());
        json_.add_sample(out, series.pid, sample.ts, series.name, sample.value);
      }
    });
  }

  /// The format's arrows run forwards, between slices that are open at the time.
  void write_arrows(Output& output) const {
    struct Arrow {
      uint64_t number = 0;
      Flow flow;
      Timestamp departure;
      Timestamp arrival;
    };
    size_t next = 0;
    uint64_t count = 0;
    const auto next_arrow = [&](Arrow& arrow) {
      while (next < trace_.flows.size()) {
        const Flow flow = trace_.flows[Id<Flow>(next++)];
        if (!flow.slice_out || !flow.slice_in) continue;
        const Slice from = trace_.slices[flow.slice_out];
        const Slice to = trace_.slices[flow.slice_in];
        const Timestamp arrival = std::max(from.ts, to.ts);
        if (from.dur == 0 || arrival >= to.ts + to.dur) continue;
        arrow = {++count, flow, from.ts, arrival};
        return true;
      }
      return false;
    };
    output.write_events<Arrow>(next_arrow, [&](std::span<const Arrow> arrows, Bytes& out) {
      for (const auto& [number, flow, departure, arrival] : arrows) {
        json_.add_arrow(out, number, addresses_[flow.slice_out.index()], departure,
                        addresses_[flow.slice_in.index()], arrival);
      }
    });
  }

  const Trace& trace_;
  EventFile json_;
  Rows source_;
  std::vector<Row> rows_;
  std::map<std::pair<Owner, uint32_t>, int32_t> pids_;
  std::vector<Address> addresses_;  // by slice, if there are arrows
};

}  // namespace

void write_trace(const Trace& trace, View view, const File& file) {
  Writer(trace, view).write(file);
}

}  // namespace weft::chrome
