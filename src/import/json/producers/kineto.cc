// The traces of PyTorch's profiler, Kineto.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/hash_map.h"
#include "base/text.h"
#include "import/json/decimal.h"
#include "import/json/producers/gpu/profile.h"
#include "import/json/producers/producer.h"

namespace weft::json {
namespace kineto {
namespace {

using gpu::Activity;

constexpr std::string_view kStepPrefix = "ProfilerStep#";
/// No clock that counts from a boot or from a recent base gets this far: 2001.
constexpr Timestamp kEarliestDate(1'000'000'000 * kSecond);

/// ROCm has CUDA's categories. The short names are those of PyTorch before 1.13.
Activity activity_of(std::string_view category) {
  static const std::map<std::string_view, Activity> known = {
      {"cpu_op", Activity::kHostWork},
      {"operator", Activity::kHostWork},
      {"user_annotation", Activity::kHostWork},
      {"python_function", Activity::kPythonCall},
      {"runtime", Activity::kRuntimeCall},
      {"kernel", Activity::kKernel},
      {"mtia_ccp_events", Activity::kKernel},
      {"gpu_memcpy", Activity::kCopy},
      {"gpu_memset", Activity::kCopy},
      {"memcpy", Activity::kCopy},
      {"memset", Activity::kCopy},
      {"cuda_sync", Activity::kDeviceWait},
      {"cuda_event", Activity::kDeviceWait},
      {"gpu_user_annotation", Activity::kDeviceAnnotation},
      {"cuda_profiler_range", Activity::kDeviceAnnotation},
      {"trace", Activity::kProfiler},
      {"overhead", Activity::kProfiler},
  };
  if (category.ends_with("_runtime") || category.ends_with("_driver")) {
    return Activity::kRuntimeCall;
  }
  const auto found = known.find(to_lower(category));
  return found == known.end() ? Activity::kOther : found->second;
}

/// MTIA has one category for all that a stream does.
Activity activity_of_mtia_command(std::string_view name) {
  if (name == "event_wait" || name == "event_record") return Activity::kDeviceWait;
  return name == "dma_request" ? Activity::kCopy : Activity::kKernel;
}

gpu::Activities classify_slices(const Recording& recording) {
  const TraceBuilder& builder = recording.builder;
  const StringId mtia = builder.find_text("mtia_ccp_events");
  std::map<StringId, Activity> by_category;
  gpu::Activities activities;
  activities.reserve(builder.table<Slice>().size());
  for (const Slice slice : builder.table<Slice>().rows()) {
    const auto [known, is_new] = by_category.try_emplace(slice.category);
    if (is_new) known->second = activity_of(builder[slice.category]);
    activities.push_back(mtia && slice.category == mtia
                             ? activity_of_mtia_command(builder[slice.name])
                             : known->second);
  }
  return activities;
}

bool is_work(Activity activity) {
  return activity == Activity::kKernel || activity == Activity::kCopy;
}

bool is_host_work(Activity activity) {
  return activity == Activity::kHostWork || activity == Activity::kPythonCall;
}

bool wrote(const Recording& recording) {
  const TraceBuilder& builder = recording.builder;
  const bool has_marks = builder.find_text("External id") || builder.find_text("external id") ||
                         builder.find_text("schemaVersion") || builder.find_text("correlation");
  const auto has = [&](std::string_view category) { return recording.has_slice_in(category); };
  return std::ranges::any_of(std::array{"cpu_op", "user_annotation", "cuda_runtime"}, has) ||
         (has_marks &&
          std::ranges::any_of(
              std::array{"Operator", "Runtime", "kernel", "Trace", "mtia_ccp_events"}, has));
}

/// A flow's id is the correlation id of the slices at its ends. That tells kernels apart which
/// overlap, or start in the same microsecond.
void bind_flows_by_correlation(Recording& recording, const gpu::Activities& activities) {
  const TraceBuilder& builder = recording.builder;
  using Key = std::array<int64_t, 3>;  // track, time and id
  HashMap<Key, SliceId> first_unbound(recording.flows.size());
  std::vector<SliceId> next_alike(activities.size());
  for (const SliceId id : builder.table<Slice>().ids() | std::views::reverse) {
    if (is_host_work(activities[id.index()])) continue;
    const Slice slice = builder[id];
    if (const MaybeInt correlation = recording.integer_arg(slice.arg_set_id, "correlation")) {
      const Key key{slice.track_id.index(), slice.ts.ns(), *correlation};
      next_alike[id.index()] = std::exchange(first_unbound[key], id);
    }
  }
  for (FlowEvent& flow : recording.flows) {
    FlowStep& step = flow.step;
    if (!step.trace_id || recording.text_of(flow.category) == "fwdbwd") continue;
    const auto found = first_unbound.find(Key{step.track.index(), step.ts.ns(), *step.trace_id});
    if (found == first_unbound.end() || !found->second) continue;
    step.slice = std::exchange(found.value(), next_alike[found->second.index()]);
  }
}

void keep_flows_of_ranks_apart(Recording& recording, std::span<const DraftProcessId> launchers) {
  for (FlowEvent& flow : recording.flows) {
    DraftProcessId rank = flow.step.slice ? launchers[flow.step.slice.index()] : DraftProcessId();
    if (!rank && flow.step.track) rank = recording.tracks[flow.step.track].process;
    flow.step.key += rank.index();
    flow.nameless_key += rank.index();
  }
}

/// Kineto writes a device as a process, whose pid is the device's number, and a stream as a thread.
void mark_devices(Recording& recording, const gpu::Activities& activities) {
  Tracks& tracks = recording.tracks;
  for (DraftProcess& process : tracks.processes()) {
    // Nor are "Spans" and "CUPTI Overhead" programs.
    process.is_device = process.pid.value_or(-1) < 0 ||
                        (process.labels && recording.text_of(process.labels) != "CPU");
  }
  std::set<DraftProcessId> hosts;
  for (size_t i = 0; i < activities.size(); ++i) {
    const DraftProcessId process = tracks[recording.builder[SliceId(i)].track_id].process;
    if (is_host_work(activities[i])) hosts.insert(process);
    if (process && is_work(activities[i])) tracks[process].is_device = true;
  }
  // In a container, a program's pid may also be a device's number.
  for (const DraftProcessId host : hosts) {
    if (host) tracks[host].is_device = false;
  }
}

/// Moves what devices did to tracks of their own.
class Devices {
 public:
  Devices(Recording& recording, std::span<const DraftProcessId> launchers)
      : recording_(recording), tracks_(recording.tracks), launchers_(launchers) {}

  void arrange(const gpu::Activities& activities) {
    for (size_t i = 0; i < launchers_.size(); ++i) {
      const DraftProcessId device = tracks_[recording_.builder[SliceId(i)].track_id].process;
      if (launchers_[i]) users_[device].insert(launchers_[i]);
    }
    for (size_t i = 0; i < activities.size(); ++i) {
      TrackId& track = recording_.builder.at<&Slice::track_id>(SliceId(i));
      track =
          track_for(activities[i], track, launchers_.empty() ? DraftProcessId() : launchers_[i]);
    }
  }

 private:
  /// An engine has only work, since all on it counts as busy time.
  TrackId track_for(Activity activity, TrackId written, DraftProcessId launcher) {
    const DraftTrack thread = tracks_[written];
    if (thread.kind != TrackKind::kThread) return written;
    const bool is_on_host = activity == Activity::kOther || is_host_work(activity) ||
                            activity == Activity::kRuntimeCall;
    if (is_on_host && !tracks_[thread.process].is_device) return written;

    TrackId& track = moved_[{written, is_work(activity) ? Activity::kKernel : activity, launcher}];
    if (!track) {
      track = tracks_.add(draft_for(activity, thread, launcher));
      tracks_[track].process = launcher;
    }
    return track;
  }

  DraftTrack draft_for(Activity activity, const DraftTrack& thread, DraftProcessId launcher) {
    const DraftProcess& process = tracks_[thread.process];
    if (activity == Activity::kProfiler) {
      return {.kind = TrackKind::kAsync, .name = recording_.text("profiler")};
    }
    const std::string_view labels = recording_.text_of(process.labels);
    std::string device = labels.empty() || labels == "CPU"
                             ? fmt::format("GPU {}", process.pid.value_or(0))
                             : std::string(labels);
    // Each rank may call its own device 0.
    if (launcher && users_[thread.process].size() > 1)
      device += fmt::format(" of pid {}", tracks_[launcher].pid.value_or(0));
    const std::string stream = thread.name ? std::string(trim(recording_.text_of(thread.name)))
                                           : fmt::format("stream {}", thread.tid.value_or(0));
    if (is_work(activity)) {
      return {.kind = TrackKind::kEngine,
              .name = recording_.text(stream),
              .device = recording_.text(device)};
    }
    const std::string_view suffix = activity == Activity::kDeviceWait         ? " waits"
                                    : activity == Activity::kDeviceAnnotation ? " annotations"
                                                                              : "";
    return {.kind = TrackKind::kAsync,
            .name = recording_.text(fmt::format("{} {}{}", device, stream, suffix))};
  }

  Recording& recording_;
  Tracks& tracks_;
  std::span<const DraftProcessId> launchers_;
  std::map<DraftProcessId, std::set<DraftProcessId>> users_;  // by device
  std::map<std::tuple<TrackId, Activity, DraftProcessId>, TrackId> moved_;
};

void arrange(Recording& recording) {
  const gpu::Activities activities = classify_slices(recording);
  bind_flows_by_correlation(recording, activities);
  mark_devices(recording, activities);
  const std::vector<DraftProcessId> launchers = gpu::find_launchers(recording, activities);
  if (!launchers.empty()) keep_flows_of_ranks_apart(recording, launchers);
  Devices(recording, launchers).arrange(activities);
}

void rebuild(Recording& recording) {
  TraceBuilder& builder = recording.builder;
  if (MaybeInt& date = builder.time_base()[SystemClock::kRealtime];
      !date && builder[SliceId(0)].ts > kEarliestDate) {
    date = 0;
  }
  const auto step_of = [&](const Slice& slice) -> std::optional<gpu::StepName> {
    const std::string_view name = builder[slice.name];
    const MaybeInt number =
        name.starts_with(kStepPrefix) ? parse_integer(name.substr(kStepPrefix.size())) : MaybeInt();
    return number ? std::optional(gpu::StepName{"ProfilerStep", *number}) : std::nullopt;
  };
  const auto is_backward = [&](const Slice& slice) {
    // Before PyTorch 1.10 the engine had no slice around each node.
    const std::string_view name = builder[slice.name];
    return name.starts_with("autograd::engine::") || name.starts_with("torch::autograd::") ||
           name.find("Backward") != std::string_view::npos;
  };
  gpu::rebuild(recording, classify_slices(recording),
               {step_of, is_backward, "kineto_backward_pass"});
}

}  // namespace
}  // namespace kineto

const Producer kKineto{kineto::wrote, kineto::arrange, kineto::rebuild};

}  // namespace weft::json
