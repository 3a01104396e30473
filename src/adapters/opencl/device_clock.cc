#include "adapters/opencl/device_clock.h"

#include <algorithm>

namespace weft::opencl {
namespace {

constexpr uint64_t kTicksPerSecond = 1'000'000'000;
// Reading a timer can take a trip to the device.
constexpr uint64_t kTimerIntervalNs = 10'000'000;
// Syncs wait for the recorder in a small ring.
constexpr uint64_t kSendIntervalNs = 1'000'000;
// Two clocks drift apart by less than one part in this.
constexpr uint64_t kDriftDivisor = 1000;

// Asked first, because a driver older than OpenCL 2.1 has no such function to call.
bool offers_timer(cl_device_id device) {
  const auto platform = info<cl_platform_id>(driver.clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
  return driver.clGetDeviceAndHostTimer != nullptr &&
         info<cl_ulong>(driver.clGetPlatformInfo, platform, CL_PLATFORM_HOST_TIMER_RESOLUTION) != 0;
}

/// When the device's clock showed `stamp`, given that this was in or after the command's call, and
/// as long before its end as the stamps say. None if no moment is both.
std::optional<Bracket> bracket_of(cl_ulong stamp, const TimedCommand& command,
                                  uint64_t resolution_ns) {
  const uint64_t to_end = command.end - stamp;
  const uint64_t doubt = to_end / kDriftDivisor + resolution_ns;
  const uint64_t at_least_ns = to_end > doubt ? to_end - doubt : 0;
  if (at_least_ns > command.seen_ended_ns - command.call_began_ns) return std::nullopt;
  // A stamp may be as old as the resolution.
  return Bracket{command.call_began_ns - resolution_ns, stamp, command.seen_ended_ns - at_least_ns};
}

}  // namespace

DeviceClock::DeviceClock(cl_device_id device, const std::string& name)
    : device_(device),
      handle_(weft_clock_open(name.c_str(), kTicksPerSecond, 64)),
      resolution_ns_(
          info<size_t>(driver.clGetDeviceInfo, device, CL_DEVICE_PROFILING_TIMER_RESOLUTION)),
      trusts_timer_(offers_timer(device)) {}

void DeviceClock::sync(const TimedCommand& command) {
  std::unique_lock lock(mutex_);
  if (trusts_queued_times_) {
    auto call = bracket_of(command.queued, command, resolution_ns_);
    if (call && command.queued <= command.start) {
      call->after_ns = std::min(call->after_ns, command.call_returned_ns);
      return offer_locked(*call);
    }
    trusts_queued_times_ = false;
  }

  // A run that is longer than the host allows has stamps at another rate. Its start is still known.
  const Bracket run =
      bracket_of(command.start, command, resolution_ns_)
          .value_or(Bracket{command.call_began_ns, command.start, command.seen_ended_ns});
  if (trusts_timer_ &&
      (!timer_reading_ || timer_reading_->after_ns + kTimerIntervalNs < command.seen_ended_ns)) {
    lock.unlock();
    const auto reading = read_timer();
    lock.lock();
    timer_reading_ = reading;
  }
  const auto by_timer = trusts_timer_ && timer_reading_ ? check_timer_locked(run) : std::nullopt;
  trusts_timer_ = by_timer.has_value();
  offer_locked(by_timer.value_or(run));
}

std::optional<Bracket> DeviceClock::read_timer() const {
  cl_ulong ticks = 0;
  cl_ulong on_unnamed_host_clock = 0;
  const uint64_t before_ns = weft_now_ns();
  if (driver.clGetDeviceAndHostTimer(device_, &ticks, &on_unnamed_host_clock) != CL_SUCCESS) {
    return std::nullopt;
  }
  return Bracket{before_ns, ticks, weft_now_ns()};
}

std::optional<Bracket> DeviceClock::check_timer_locked(const Bracket& run) {
  const Bracket& timer = *timer_reading_;
  const uint64_t ahead = run.ticks - timer.ticks;  // modulo 2^64, as are the differences below
  const uint64_t drift = std::min(ahead, -ahead) / kDriftDivisor;
  least_timer_error_ns_ = std::max(
      least_timer_error_ns_, static_cast<int64_t>(run.before_ns - timer.after_ns - ahead - drift));
  most_timer_error_ns_ = std::min(
      most_timer_error_ns_, static_cast<int64_t>(run.after_ns - timer.before_ns - ahead + drift));
  if (least_timer_error_ns_ > 0 || most_timer_error_ns_ < 0) return std::nullopt;

  const uint64_t doubt = std::max(-static_cast<uint64_t>(least_timer_error_ns_),
                                  static_cast<uint64_t>(most_timer_error_ns_));
  return Bracket{timer.before_ns - doubt, timer.ticks, timer.after_ns + doubt};
}

void DeviceClock::offer_locked(const Bracket& bracket) {
  if (!narrowest_unsent_ || bracket.width_ns() < narrowest_unsent_->width_ns()) {
    narrowest_unsent_ = bracket;
  }
  const Bracket best = *narrowest_unsent_;
  // A far better one does not wait its turn, since a short program may have no next turn.
  if (bracket.after_ns < send_due_ns_ && best.width_ns() >= narrowest_sent_ns_ / 2) return;

  weft_clock_sync(handle_, best.before_ns, best.ticks, best.after_ns);
  narrowest_unsent_.reset();
  narrowest_sent_ns_ = std::min(narrowest_sent_ns_, best.width_ns());
  send_due_ns_ = bracket.after_ns + kSendIntervalNs;
}

}  // namespace weft::opencl
