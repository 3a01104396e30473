#include "adapters/onnx/pauses.h"

#include <algorithm>

namespace weft::onnx {
namespace {

/// Even on a slow board.
constexpr int64_t kLongestNoteUs = 100;

std::vector<Pause> pauses_between(const std::vector<ProfileEvent>& operators,
                                  const ProfileEvent& whole) {
  std::vector<Pause> pauses;
  std::optional<int64_t> end_us;
  for (const ProfileEvent& event : operators) {
    if (event.tid != whole.tid) continue;
    if (end_us && event.ts_us > *end_us) pauses.push_back({*end_us, event.ts_us - *end_us});
    end_us = std::max(end_us.value_or(0), event.ts_us + event.dur_us);
  }
  return pauses;
}

/// The median, since what is far longer than most has another cause. It reorders them.
int64_t usual_length_us(std::vector<Pause>& pauses) {
  if (pauses.empty()) return 0;
  const auto middle = pauses.begin() + std::ssize(pauses) / 2;
  std::ranges::nth_element(pauses, middle, {}, &Pause::dur_us);
  return middle->dur_us;
}

}  // namespace

int64_t time_to_note_us(const std::vector<ProfileEvent>& operators, const ProfileEvent& whole) {
  std::vector<Pause> pauses = pauses_between(operators, whole);
  return std::min(usual_length_us(pauses), kLongestNoteUs) * std::ssize(operators);
}

std::vector<Pause> pauses_to_note(const std::vector<ProfileEvent>& operators,
                                  const ProfileEvent& whole) {
  std::vector<Pause> pauses = pauses_between(operators, whole);
  const int64_t usual_us = usual_length_us(pauses);
  if (usual_us > kLongestNoteUs || usual_us * std::ssize(pauses) < whole.dur_us / 10) return {};
  for (Pause& pause : pauses) pause.dur_us = std::min(pause.dur_us, 3 * usual_us);
  return pauses;
}

}  // namespace weft::onnx
