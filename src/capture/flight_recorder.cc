#include "capture/flight_recorder.h"

#include <sys/stat.h>

#include <algorithm>
#include <utility>

namespace weft {
namespace {

/// Creating a file and writing to it are one trigger.
constexpr Duration kFileSettling = 50 * kMillisecond;
constexpr Duration kShortestSpacing = 100 * kMillisecond;

std::optional<Timestamp> change_time_of(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return Timestamp(status.st_ctim.tv_sec * kSecond + status.st_ctim.tv_nsec);
}

}  // namespace

FlightRecorder::FlightRecorder(const Triggers& triggers)
    : before_(triggers.before), after_(triggers.after) {
  for (const std::string& path : triggers.files) files_.push_back({path, change_time_of(path)});
}

FlightRecorder::Outcome FlightRecorder::add(const Trigger& trigger) {
  if (trigger.continues && trigger.time <= covered_until_) return Outcome::kJoined;
  const Duration spacing = std::clamp(before_ + after_, kShortestSpacing, 3600 * kSecond);
  if (trigger.continues && !waiting_.empty() &&
      trigger.time < waiting_.back().trigger.time + spacing) {
    covered_until_ = waiting_.back().to = trigger.time;
    return Outcome::kJoined;
  }
  if (paid_until_ - trigger.time > (kBurst - 1) * spacing)
    return trigger.continues ? Outcome::kJoined : Outcome::kRefused;
  paid_until_ = std::max(paid_until_, trigger.time) + spacing;

  waiting_.push_back(
      {std::min(trigger.since, trigger.time - before_), trigger.time + after_, trigger});
  covered_until_ = std::max(covered_until_, waiting_.back().to);
  return Outcome::kNew;
}

std::vector<Trigger> FlightRecorder::check_files(Timestamp time) {
  std::vector<Trigger> triggers;
  for (WatchedFile& file : files_) {
    const auto earlier = std::exchange(file.changed, change_time_of(file.path));
    if (!file.changed || file.changed == earlier || (earlier && time < file.quiet_until)) continue;
    file.quiet_until = time + kFileSettling;
    triggers.push_back({.time = time, .reason = file.path + " was touched"});
  }
  return triggers;
}

std::optional<Timestamp> FlightRecorder::earliest_begin() const {
  if (waiting_.empty()) return std::nullopt;
  return std::ranges::min_element(waiting_, {}, &Stretch::from)->from;
}

std::optional<Timestamp> FlightRecorder::earliest_end() const {
  if (waiting_.empty()) return std::nullopt;
  return std::ranges::min_element(waiting_, {}, &Stretch::to)->to;
}

std::vector<FlightRecorder::Stretch> FlightRecorder::take_ended(Timestamp time) {
  std::ranges::stable_sort(waiting_, {}, &Stretch::to);
  const auto rest = std::ranges::upper_bound(waiting_, time, {}, &Stretch::to);
  std::vector<Stretch> ended(waiting_.begin(), rest);
  waiting_.erase(waiting_.begin(), rest);
  return ended;
}

}  // namespace weft
