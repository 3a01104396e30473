#include "adapters/onnx/pauses.h"

#include <algorithm>

namespace weft::onnx {

/// Even on a slow board.
constexpr int64_t kLongestNoteUs = 100;

std::vector<Pause> pauses_to_note(const std::vector<ProfileEvent>& operators,
                                  const ProfileEvent& whole) {
  std::vector<Pause> pauses;
  std::optional<int64_t> end_us;
  for (const ProfileEvent& event : operators) {
    if (event.tid != whole.tid) continue;
    if (end_us && event.ts_us > *end_us) pauses.push_back({*end_us, event.ts_us - *end_us});
    end_us = std::max(end_us.value_or(0), event.ts_us + event.dur_us);
  }
  if (pauses.empty()) return {};

  // What is far longer than most has another cause.
  const auto middle = pauses.begin() + std::ssize(pauses) / 2;
  std::ranges::nth_element(pauses, middle, {}, &Pause::dur_us);
  const int64_t usual_us = middle->dur_us;
  if (usual_us > kLongestNoteUs || usual_us * std::ssize(pauses) < whole.dur_us / 10) return {};
  for (Pause& pause : pauses) pause.dur_us = std::min(pause.dur_us, 3 * usual_us);
  return pauses;
}

}  // namespace weft::onnx
