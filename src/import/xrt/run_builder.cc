#include "import/xrt/run_builder.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace weft::xrt {
namespace {

constexpr size_t kDetailBytes = 200;

}  // namespace

ArgSetId RunBuilder::args(std::initializer_list<NamedValue> values, ArgSetId base) {
  const ArgSetId set = builder.begin_args();
  if (base) {
    for (const Arg arg : builder.args_of(base)) builder.add_arg(arg.key, arg.value);
  }
  for (const auto& [key, value] : values) {
    if (value != ArgValue(StringId())) builder.add_arg(text(key), value);
  }
  return set;
}

ArgSetId RunBuilder::marked_inferred(ArgSetId base) {
  const StringId key = text("inferred");
  for (const Arg arg : builder.args_of(base)) {
    if (arg.key == key) return base;
  }
  return args({{"inferred", int64_t{1}}}, base);
}

TrackId RunBuilder::side_track(StringId device, StringId name) {
  TrackId& track = side_tracks_[{device, name}];
  if (!track) {
    track = builder.add_async_track(name, device ? ProcessId() : process);
    builder.at<&Track::device>(track) = device;
  }
  return track;
}

TaskId RunBuilder::add_task(StringId name, TaskKind kind, StringId device, ArgSetId arguments) {
  return builder.add(
      Task{.name = name, .kind = kind, .upid = process, .device = device, .arg_set_id = arguments});
}

void RunBuilder::add_run(TaskId task, TrackId engine, Timestamp ts, Timestamp end,
                         bool incomplete) {
  const Track track = builder[engine];
  builder.add(TaskRun{task, track.device, track.name, ts, end - ts, engine, incomplete});
}

void RunBuilder::add_run(TaskId task, SliceId slice) {
  const Slice row = builder[slice];
  add_run(task, row.track_id, row.ts, row.ts + row.dur, row.incomplete);
  builder.at<&Slice::task_id>(slice) = task;
}

void RunBuilder::note(const Repair& repair, std::string_view where, std::string_view detail) {
  builder.count(repair);
  const auto known = std::ranges::find(faults_, repair.name, &Fault::stat);
  if (known != faults_.end()) {
    ++known->more;
    return;
  }
  std::string message = fmt::format("{}: {}", where, repair.words);
  if (!repair.remedy.empty()) message += fmt::format("; {}", repair.remedy);
  if (!detail.empty()) message += fmt::format(" ({})", detail.substr(0, kDetailBytes));
  faults_.push_back({repair.name, to_utf8(message)});
}

void RunBuilder::report() {
  for (Fault& fault : std::exchange(faults_, {})) {
    if (fault.more != 0) fault.first += fmt::format("; {} more like it", format_count(fault.more));
    builder.warn(std::move(fault.first));
  }
}

}  // namespace weft::xrt
