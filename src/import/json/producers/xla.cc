// The trace.json that the profiler of JAX and TensorFlow writes. Its events have no categories.
#include <fmt/core.h>

#include <algorithm>

#include "import/json/producers/gpu/profile.h"
#include "import/json/producers/producer.h"

namespace weft::json {
namespace xla {
namespace {

using gpu::Activity;

constexpr std::string_view kDeviceMark = "/device:";

bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool wrote(const Recording& recording) {
  return std::ranges::any_of(recording.tracks.processes(), [&](const DraftProcess& process) {
    const std::string_view name = recording.text_of(process.name);
    return has(name, "/host:CPU") || has(name, kDeviceMark);
  });
}

/// "GPU 0" for "/device:GPU:0".
std::string device_name(std::string_view process) {
  std::string name(process);
  const size_t mark = name.find(kDeviceMark);
  name.erase(mark, kDeviceMark.size());
  if (const size_t colon = name.find(':', mark); colon != std::string::npos) name[colon] = ' ';
  return name;
}

/// A device is a process. Its streams have the work, and its other lines show that work again, by
/// operator, module or step. A TPU has no streams, and runs one module at a time.
void arrange(Recording& recording) {
  Tracks& tracks = recording.tracks;
  for (size_t i = 0; i < tracks.size(); ++i) {
    DraftTrack& track = tracks[TrackId(i)];
    if (track.kind != TrackKind::kThread) continue;
    DraftProcess& process = tracks[track.process];
    if (!has(recording.text_of(process.name), kDeviceMark)) continue;
    process.is_device = true;
    const std::string device = device_name(recording.text_of(process.name));
    const std::string line(recording.text_of(track.name));
    if (line.starts_with("Stream") || (has(device, "TPU") && line == "XLA Modules")) {
      track = {.kind = TrackKind::kEngine, .name = track.name, .device = recording.text(device)};
    } else {
      track = {.kind = TrackKind::kAsync,
               .name = recording.text(fmt::format("{} {}", device, line))};
    }
  }
}

Activity activity_of(const Recording& recording, const Slice& slice) {
  const std::string_view name = recording.text_of(slice.name);
  switch (recording.builder[slice.track_id].kind) {
    case TrackKind::kEngine:
      return name.starts_with("Memcpy") || name.starts_with("Memset") ? Activity::kCopy
                                                                      : Activity::kKernel;
    case TrackKind::kThread:
      if (gpu::is_synchronising(name) || gpu::correlation_of(recording, slice))
        return Activity::kRuntimeCall;
      return name.starts_with('$') ? Activity::kPythonCall : Activity::kHostWork;
    default: return Activity::kOther;
  }
}

void rebuild(Recording& recording) {
  gpu::Activities activities;
  for (const Slice slice : recording.builder.table<Slice>().rows())
    activities.push_back(activity_of(recording, slice));

  const auto step_of = [&](const Slice& slice) -> std::optional<gpu::StepName> {
    const MaybeInt number = recording.integer_arg(slice.arg_set_id, "step_num");
    if (!number) return std::nullopt;
    // TensorFlow calls them "train 7".
    const std::string_view name = recording.text_of(slice.name);
    const std::string_view stream = name.substr(0, name.find_last_not_of("0123456789 ") + 1);
    return gpu::StepName{stream.empty() ? "step" : stream, *number};
  };
  // On a CPU, other threads run a step's operators.
  const auto is_operator = [&](const Slice& slice) {
    return recording.arg(slice.arg_set_id, "hlo_op") != nullptr;
  };
  gpu::rebuild(recording, activities, {step_of, is_operator, "xla_pool_operator"});
}

}  // namespace
}  // namespace xla

const Producer kXla{xla::wrote, xla::arrange, xla::rebuild};

}  // namespace weft::json
