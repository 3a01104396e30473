#include "report/rows.h"

#include <fmt/core.h>

#include "trace/query/subjects.h"
#include "trace/titles.h"

namespace weft::report {
namespace {

/// A larger group starts closed, so that it does not bury the others.
constexpr size_t kMostOpenRows = 24;
constexpr size_t kMostOpenCpus = 8;

std::string numbered(std::string_view what, MaybeInt number) {
  return number ? fmt::format("{} {}", what, *number) : "";
}

}  // namespace

Rows::Rows(const Trace& trace)
    : trace_(trace), subjects_(find_subjects(trace)), by_track_(trace.tracks.size()) {}

RowId Rows::find_or_add(GroupKey group, Sort sort, uint32_t id, auto describe) {
  RowId& row = groups_[group][{sort, id}];
  if (row) return row;
  rows_.push_back(describe());
  return row = RowId(rows_.size() - 1);
}

RowId Rows::of_stream(StringId stream, std::string_view name) {
  return find_or_add({Group::kFrames, 0}, Sort::kOther, stream.index(),
                     [&] { return Row{std::string(name)}; });
}

RowId Rows::of_cpu(uint32_t cpu) {
  return find_or_add({Group::kCpus, 0}, Sort::kOther, cpu,
                     [&] { return Row{fmt::format("CPU {}", cpu)}; });
}

RowId Rows::of_thread(ThreadId id) {
  const Thread thread = id ? trace_.threads[id] : Thread();
  const bool is_bystander = thread.kernel_only && !(thread.upid && subjects_[thread.upid.index()]);
  const GroupKey group = is_bystander ? GroupKey(Group::kBystanders, 0)
                                      : GroupKey(Group::kProcess, thread.upid.index());
  return find_or_add(group, Sort::kThread, id.index(), [&] {
    return Row{title_of(trace_, id), thread.name && thread.tid ? std::to_string(*thread.tid) : ""};
  });
}

RowId Rows::add_track(TrackId id) {
  const Track track = trace_.tracks[id];
  if (track.kind == TrackKind::kThread) return of_thread(track.utid);
  if (track.kind == TrackKind::kCounter) {
    const Group group = track.upid || track.device ? Group::kCounters : Group::kMachine;
    return find_or_add({group, 0}, Sort::kCounter, id.index(), [&] {
      return Row{title_of(trace_, id),
                 track.upid
                     ? title_of(trace_, track.upid)
                     : std::string(trace_.strings[track.device ? track.device : track.category])};
    });
  }
  const ProcessId process = track.utid ? trace_.threads[track.utid].upid : track.upid;
  const GroupKey group = track.device ? GroupKey(Group::kDevice, track.device.index())
                                      : GroupKey(Group::kProcess, process.index());
  return find_or_add(group, Sort::kTrack, id.index(), [&] { return Row{title_of(trace_, id)}; });
}

RowId Rows::of_tasks_on(StringId device) {
  return find_or_add({Group::kDevice, device.index()}, Sort::kOther, 0,
                     [] { return Row{"Tasks", "whole lives"}; });
}

RowId Rows::of_logs_from(TrackId track) {
  return find_or_add({Group::kLogs, 0}, Sort::kTrack, track.index(),
                     [&] { return Row{track ? title_of(trace_, track) : "System"}; });
}

Json Rows::describe(GroupKey key, size_t rows) const {
  const auto group = [](std::string_view name, bool is_open, std::string_view note = "") {
    return Json{{"name", name}, {"note", note}, {"open", is_open}};
  };
  switch (key.first) {
    case Group::kFrames: return group("Frames", true);
    case Group::kCpus: return group("CPUs", rows <= kMostOpenCpus);
    case Group::kProcess: {
      const ProcessId process(key.second);
      if (!process) return group("No process", rows <= kMostOpenRows);
      return group(title_of(trace_, process), rows <= kMostOpenRows,
                   numbered("pid", trace_.processes[process].pid));
    }
    case Group::kDevice: {
      const StringId device(key.second);
      return device ? group(trace_.strings[device], rows <= kMostOpenRows, "device")
                    : group("No device", true);
    }
    case Group::kCounters: return group("Counters", rows <= kMostOpenRows);
    case Group::kLogs: return group("Logs", rows <= kMostOpenRows);
    case Group::kMachine: return group("Machine counters", false);
    case Group::kBystanders: break;
  }
  return group("Other threads", false);
}

void Rows::write(Model& model) const {
  Json& rows = model.json["rows"] = Json::array();
  for (const Row& row : rows_) rows.push_back({{"name", row.name}, {"note", row.note}});
  Json& groups = model.json["groups"] = Json::array();
  for (const auto& [key, members] : groups_) {
    Json group = describe(key, members.size());
    for (const auto& [place, row] : members) group["rows"].push_back(row.index());
    groups.push_back(std::move(group));
  }
}

}  // namespace weft::report
