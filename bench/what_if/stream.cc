#include "stream.h"

#include <algorithm>
#include <sstream>
#include <thread>

namespace what_if {
namespace {

/// Lets the pipeline's threads start before the first frame is due.
constexpr std::chrono::milliseconds kLeadTime{20};

/// When the first frame of every stream is due. It is one time, so that two streams meet alike in
/// each run.
Clock::time_point first_due() {
  static const Clock::time_point due = Clock::now() + kLeadTime;
  return due;
}

Clock::duration from_ms(double ms) { return std::chrono::round<Clock::duration>(Milliseconds(ms)); }

}  // namespace

void Frame::compute(const Stage& stage) const {
  WEFT_FRAME_SCOPE(handle);
  WEFT_SCOPE_DYNAMIC("stage", stage.name);
  use_cpu(stage.time_for(number));
}

void Frame::call(const Stage& stage) const {
  WEFT_FRAME_SCOPE(handle);
  WEFT_SCOPE_DYNAMIC("stage", stage.name);
  std::this_thread::sleep_for(stage.time_for(number));
}

Stream::Stream(const char* name, const Plan& plan)
    : plan_(plan),
      handle_(weft_stream_open(name, static_cast<uint64_t>(from_ms(plan.deadline_ms).count()))),
      times_(static_cast<size_t>(plan.frames)),
      ends_(times_.size()) {}

void Stream::produce(const std::function<void(const Frame&)>& take) {
  for (long number = next_++; number < plan_.frames; number = next_++) {
    const Clock::time_point due = first_due() + number * from_ms(plan_.period_ms);
    std::this_thread::sleep_until(due);
    take({.number = number,
          .handle = weft_frame_begin(handle_, static_cast<uint64_t>(number)),
          .due = plan_.period_ms > 0 ? due : Clock::now()});
  }
}

void Stream::end(const Frame& frame) {
  const auto index = static_cast<size_t>(frame.number);
  ends_[index] = Clock::now();
  times_[index] = ends_[index] - frame.due;
  weft_frame_end(frame.handle);
}

std::string Stream::figures() const {
  std::vector<Clock::duration> times = times_;
  std::ranges::sort(times);
  const auto percentile = [&](size_t percent) { return times[(times.size() * percent - 1) / 100]; };
  const auto missed = times.end() - std::ranges::upper_bound(times, from_ms(plan_.deadline_ms));
  const auto [first_end, last_end] = std::ranges::minmax(ends_);
  const std::chrono::duration<double> between_ends = last_end - first_end;

  std::ostringstream json;
  json << R"({"typical_ns":)" << percentile(50).count() << R"(,"p99_ns":)" << percentile(99).count()
       << R"(,"missed":)" << missed << R"(,"rate_hz":)"
       << static_cast<double>(plan_.frames - 1) / between_ends.count() << "}";
  return json.str();
}

}  // namespace what_if
