#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "import/json/decimal.h"
#include "import/json/producers/gpu/profile.h"
#include "trace/steps.h"

namespace weft::json::gpu {
namespace {

/// The kernels of NCCL, RCCL, MSCCL, and vLLM's own all-reduce.
bool names_collective(std::string_view kernel) {
  const std::string_view function = kernel.substr(0, kernel.find('('));
  return std::ranges::any_of(
      std::array{"nccl", "rccl", "msccl", "cross_device_reduce"},
      [&](std::string_view part) { return function.find(part) != std::string_view::npos; });
}

MaybeInt stated_world_size(const TraceBuilder& builder) {
  for (const Metadata fact : builder.table<Metadata>().rows()) {
    if (builder[fact.name] == "distributedInfo.world_size")
      return parse_integer(builder[fact.value]);
  }
  return {};
}

}  // namespace

void mark_collectives(Recording& recording, std::span<const Launch> launches) {
  TraceBuilder& builder = recording.builder;
  const MaybeInt world_size = stated_world_size(builder);
  for (const Launch& launch : launches) {
    const Slice run = builder[launch.run];
    const std::string_view operation = recording.text_arg(run.arg_set_id, "Collective name");
    if (builder[launch.task].kind != TaskKind::kCompute ||
        (operation.empty() && !names_collective(builder[run.name]))) {
      continue;
    }
    MaybeInt size = recording.integer_arg(run.arg_set_id, "Group size");
    MaybeInt sequence = recording.integer_arg(run.arg_set_id, "Seq");
    if (!size) size = world_size;
    if (size == 1) continue;
    // These are between two ranks of the group, and each rank counts its own.
    if (operation == "send" || operation == "recv") {
      size = 2;
      sequence = {};
    }
    const std::string group =
        fmt::format("{}{}", recording.text_arg(run.arg_set_id, "Process Group Name"),
                    recording.text_arg(run.arg_set_id, "Process Group Ranks"));
    builder.at<&Task::arg_set_id>(launch.task) = recording.with_arg(
        builder[launch.task].arg_set_id, kCollectiveGroupArg, recording.text(group));
    if (size) builder.add_arg(recording.text(kCollectiveSizeArg), *size);
    if (sequence) builder.add_arg(recording.text(kCollectiveSequenceArg), *sequence);
  }
}

}  // namespace weft::json::gpu
