#include "analysis/explain/pipelines/stated.h"

#include <map>

#include "trace/pipeline_facts.h"

namespace weft::explain {
namespace {

template <class Value>
std::optional<Value> argument_of(const Trace& trace, const Instant& instant, std::string_view key) {
  for (const Arg arg : trace.args_of(instant.arg_set_id)) {
    if (const auto* value = std::get_if<Value>(&arg.value); value && trace.strings[arg.key] == key)
      return *value;
  }
  return std::nullopt;
}

std::optional<Mishap::Kind> kind_of_mishap(const Trace& trace, const Instant& instant) {
  using enum Mishap::Kind;
  if (trace.strings[instant.name] == pipeline_facts::kQueueFull) return kHeldUp;
  const std::string_view reason =
      trace.strings[argument_of<StringId>(trace, instant, pipeline_facts::kReasonArg)
                        .value_or(StringId())];
  if (reason == pipeline_facts::kFull) return kDroppedFull;
  if (reason == pipeline_facts::kLate) return kDroppedLate;
  if (reason == pipeline_facts::kByDesign) return kLeftOut;
  return std::nullopt;
}

}  // namespace

bool is_clock_wait(const Trace& trace, SliceId slice) {
  return slice && trace.strings[trace.slices[slice].category] == pipeline_facts::kClockCategory;
}

bool is_clock_wait(const Trace& trace, const Activity& activity) {
  return (activity.kind == Kind::kSleep || activity.kind == Kind::kSlice) &&
         is_clock_wait(trace, activity.slice);
}

std::vector<Mishap> find_mishaps(const Trace& trace, StringId stream) {
  using namespace pipeline_facts;
  const StringId drop = trace.strings.find(kDrop);
  const StringId full = trace.strings.find(kQueueFull);
  if (!drop && !full) return {};
  std::map<std::pair<StringId, Mishap::Kind>, std::vector<int64_t>> frames;
  for (const Instant instant : trace.instants.rows()) {
    if ((instant.name != drop && instant.name != full) ||
        argument_of<StringId>(trace, instant, kStreamArg) != stream) {
      continue;
    }
    const auto element = argument_of<StringId>(trace, instant, kElementArg);
    const auto number = argument_of<int64_t>(trace, instant, kFrameArg);
    const auto kind = kind_of_mishap(trace, instant);
    if (element && number && kind) frames[{*element, *kind}].push_back(*number);
  }
  std::vector<Mishap> mishaps;
  mishaps.reserve(frames.size());
  for (auto& [key, numbers] : frames) {
    std::ranges::sort(numbers);
    numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
    mishaps.push_back({key.first, key.second, std::move(numbers)});
  }
  std::ranges::stable_sort(mishaps, std::greater(),
                           [](const Mishap& mishap) { return mishap.frames.size(); });
  return mishaps;
}

}  // namespace weft::explain
