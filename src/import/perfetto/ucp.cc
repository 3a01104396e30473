#include "import/perfetto/ucp.h"

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "base/text.h"
#include "import/perfetto/bpu.h"

namespace weft::pftrace {
namespace {

enum class Stage : uint8_t { kWork, kCreate, kSubmit, kWait, kSetDone, kRelease };

Stage stage_of(std::string_view name) {
  if (name == "hbDNNInfer" || name == "hbDNNRoiInfer" || name.starts_with("hbDNNInferV") ||
      name.starts_with("hbDNNRoiInferV") || name.starts_with("hbVP") || name.starts_with("hbHPL")) {
    return Stage::kCreate;
  }
  if (name == "hbUCPSubmitTask") return Stage::kSubmit;
  if (name == "TaskSetDone") return Stage::kSetDone;
  if (name == "hbUCPReleaseTask") return Stage::kRelease;
  return name.ends_with("Wait") ? Stage::kWait : Stage::kWork;
}

/// A slice or instant that a flow passes through.
struct Record {
  uint64_t flow = 0;
  Timestamp ts;
  Timestamp end;
  SliceId slice;
  StringId name;
  TrackId track;
  Stage stage{};
  bool is_incomplete = false;
  bool ends_flow = false;
};

std::vector<Record> records_of(std::span<const FlowStep> steps, const TraceBuilder& builder) {
  std::vector<Record> records;
  for (const FlowStep& step : steps) {
    Record record{.flow = step.key, .ends_flow = step.role == FlowStep::Role::kEnd};
    if (step.slice) {
      const Slice slice = builder[step.slice];
      record = {step.key,       slice.ts, slice.ts + slice.dur, step.slice,      slice.name,
                slice.track_id, {},       slice.incomplete,     record.ends_flow};
    } else if (step.instant) {
      const Instant instant = builder[step.instant];
      record.ts = record.end = instant.ts;
      record.name = instant.name;
      record.track = instant.track_id;
    } else {
      continue;
    }
    record.stage = stage_of(builder[record.name]);
    records.push_back(record);
  }
  std::ranges::stable_sort(records, {},
                           [](const Record& record) { return std::pair(record.flow, record.ts); });
  return records;
}

/// The records up to the end of the flow, or to the next creation, since ids are reused.
std::span<const Record> first_lifecycle(std::span<const Record> records) {
  size_t count = 1;
  for (; count < records.size(); ++count) {
    const Record& last = records[count - 1];
    const Record& next = records[count];
    if (next.flow != last.flow) break;
    const bool is_same_slice = next.slice && next.slice == last.slice;
    if (!is_same_slice && (last.ends_flow || next.stage == Stage::kCreate)) break;
  }
  return records.first(count);
}

class TaskBuilder {
 public:
  TaskBuilder(TraceBuilder& builder, BpuSlices& bpu) : builder_(builder), bpu_(bpu) {}

  void add(std::span<const Record> records) {
    const auto tells_of_ucp = [&](const Record& record) {
      return (record.stage != Stage::kWork && record.stage != Stage::kWait) ||
             bpu_.has(record.slice);
    };
    if (std::ranges::none_of(records, tells_of_ucp)) return;
    Task task = stages_of(records);
    task.frame_id = add_frame(task);
    const TaskId id = builder_.add(task);

    SliceId previous;
    for (const Record& record : records) {
      if (!record.slice || std::exchange(previous, record.slice) == record.slice) continue;
      if (bpu_.has(record.slice)) {
        bpu_.assign(record.slice, id);
      } else {
        add_scopes(record, id, task.frame_id);
      }
    }
  }

 private:
  Task stages_of(std::span<const Record> records) {
    Task task{.name = builder_.text("UCP task"), .kind = TaskKind::kCompute};
    MaybeTime first_work;
    Timestamp submit_call;
    bool has_waited = false;
    for (const Record& record : records) {
      const Track track = builder_[record.track];
      if (!task.upid && !bpu_.has(record.slice)) task.upid = track.upid;
      switch (record.stage) {
        case Stage::kCreate:
          task.name = record.name;
          std::tie(task.create_ts, task.create_utid) = std::pair(record.ts, track.utid);
          break;
        case Stage::kSubmit:
          if (task.submit_ts) break;
          submit_call = record.ts;
          std::tie(task.submit_ts, task.submit_utid) = std::pair(record.end, track.utid);
          break;
        case Stage::kWait:
          // After a timeout there is another.
          std::tie(task.wait_ts, task.wait_utid) = std::pair(record.ts, track.utid);
          has_waited = true;
          task.done_ts = record.is_incomplete ? MaybeTime() : record.end;
          task.done_utid = record.is_incomplete ? ThreadId() : track.utid;
          break;
        case Stage::kSetDone:
          if (!has_waited)
            std::tie(task.done_ts, task.done_utid) = std::pair(record.ts, track.utid);
          break;
        case Stage::kRelease:
          std::tie(task.release_ts, task.release_utid) = std::pair(record.ts, track.utid);
          break;
        case Stage::kWork:
          if (!first_work && task.submit_ts) first_work = record.ts;
      }
    }
    // The work may begin before the call returns.
    if (first_work) task.submit_ts = std::clamp(*first_work, submit_call, *task.submit_ts);
    // Every task needs a time. Its first record is the latest at which it can have been made.
    if (!life_of(task).first) task.create_ts = records.front().ts;
    return task;
  }

  FrameId add_frame(const Task& task) {
    if (!task.create_utid && !task.submit_ts) return {};
    const bool is_created = static_cast<bool>(task.create_ts);
    Frame frame{.stream = task.name,
                .ts = is_created ? *task.create_ts : *task.submit_ts,
                .begin_utid = is_created ? task.create_utid : task.submit_utid};
    if (const MaybeTime end = task.done_ts ? task.done_ts : task.release_ts;
        end && *end >= frame.ts) {
      frame.dur = *end - frame.ts;
      frame.end_utid = task.done_ts ? task.done_utid : task.release_utid;
    }
    return builder_.add(frame);
  }

  void add_scopes(const Record& record, TaskId task, FrameId frame) {
    const Duration dur = record.end - record.ts;
    // A slice in several flows stays with the first task.
    const bool is_operator = record.stage == Stage::kWork && !builder_[record.slice].task_id;
    if (is_operator) builder_.at<&Slice::task_id>(record.slice) = task;
    if (builder_[record.track].kind != TrackKind::kThread) return;
    if (is_operator) builder_.add<TaskScope>({record.ts, dur, record.track, task});
    if (frame && record.stage != Stage::kRelease) {
      builder_.add<FrameScope>({record.ts, dur, record.track, frame});
    }
  }

  TraceBuilder& builder_;
  BpuSlices& bpu_;
};

void number_frames(TraceBuilder& builder) {
  const Table<Frame>& frames = builder.table<Frame>();
  std::vector<FrameId> order(frames.size());
  std::ranges::copy(frames.ids(), order.begin());
  std::ranges::stable_sort(order, {}, [&](FrameId id) { return frames[id].ts; });
  std::map<StringId, int64_t> counts;
  for (const FrameId id : order) builder.at<&Frame::number>(id) = counts[frames[id].stream]++;
}

void add_task_args(const BpuSlices& bpu, TraceBuilder& builder) {
  const Table<Task>& tasks = builder.table<Task>();
  for (const TaskId id : tasks.ids()) {
    const Task task = tasks[id];
    builder.at<&Task::arg_set_id>(id) = builder.begin_args();
    builder.add_arg(builder.text("inferred"), int64_t{1});
    if (!task.create_utid || !(task.done_ts || task.release_ts)) {
      builder.add_arg(builder.text("partial"), int64_t{1});
      builder.count("ucp_task_partial");
    }
    bpu.add_ids_of(id);
  }
  builder.count("ucp_task_inferred", static_cast<int64_t>(tasks.size()));
}

void warn_of_missing_runs(bool has_vendor_fields, std::string_view file, TraceBuilder& builder) {
  constexpr std::string_view kRemedy =
      "the raw BPU packets are not public, so convert them with ucp_traceprocessor --bpu-running";
  if (!has_vendor_fields && builder.table<Task>().empty()) return;
  std::string text = to_utf8(file);
  if (!has_vendor_fields) {
    text += " has UCP tasks but no BPU slices; record in system mode with BPU trace on; ";
  } else if (!builder.table<Task>().empty()) {
    text += " has UCP tasks and what may be raw BPU data, but no BPU slices; ";
  } else {
    text +=
        " has a vendor's system statistics, which were skipped; if it is from a Horizon board, ";
  }
  builder.warn(text.append(kRemedy));
}

}  // namespace

void rebuild_ucp_tasks(std::span<const FlowStep> steps, bool has_vendor_fields,
                       std::string_view file, TraceBuilder& builder) {
  BpuSlices bpu(builder);
  constexpr std::array kSigns = {"hbUCPSubmitTask", "hbUCPReleaseTask", "hbDNNInfer",
                                 "TaskSetDone"};
  if (!bpu.empty() ||
      std::ranges::any_of(kSigns, [&](const char* name) { return !!builder.find_text(name); })) {
    const std::vector<Record> records = records_of(steps, builder);
    TaskBuilder tasks(builder, bpu);
    for (std::span<const Record> rest = records; !rest.empty();) {
      const std::span<const Record> lifecycle = first_lifecycle(rest);
      tasks.add(lifecycle);
      rest = rest.subspan(lifecycle.size());
    }
    bpu.add_runs();
    number_frames(builder);
    add_task_args(bpu, builder);
  }
  if (bpu.empty()) warn_of_missing_runs(has_vendor_fields, file, builder);
}

}  // namespace weft::pftrace
