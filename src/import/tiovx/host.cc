#include "import/tiovx/host.h"

#include <algorithm>
#include <ranges>

namespace weft::tiovx {
namespace {

/// Only so many targets are tried; a chip has fewer.
constexpr size_t kMostTargets = 256;

bool is_running(const TargetWork& target, Timestamp ts) {
  const Span* run = last_begun(target.runs, ts - 1);
  return run != nullptr && run->is_whole() && run->end > ts;
}

}  // namespace

bool is_held_up(const Completion& completion, const TargetWork& target) {
  const Span* run = last_begun(target.runs, completion.end - 1);
  if (run == nullptr || !run->is_whole() || run->end - completion.ts <= kLongestReaction)
    return false;
  for (Timestamp next = completion.end; next - run->end <= kLongestReaction; --run) {
    next = run->ts;
    if (next - completion.ts <= kLongestReaction) return true;
    if (run == target.runs.data()) break;
  }
  return false;
}

std::optional<uint64_t> find_host(std::span<const Completion> completions,
                                  const std::map<uint64_t, TargetWork>& targets) {
  std::optional<uint64_t> host;
  ptrdiff_t most = 0;
  for (const auto& entry : targets | std::views::take(kMostTargets)) {
    const TargetWork& target = entry.second;
    if (std::ranges::any_of(completions,
                            [&](const Completion& one) { return is_running(target, one.end); })) {
      continue;
    }
    const ptrdiff_t held = std::ranges::count_if(
        completions, [&](const Completion& one) { return is_held_up(one, target); });
    if (held <= most) continue;
    most = held;
    host = entry.first;
  }
  return host;
}

}  // namespace weft::tiovx
