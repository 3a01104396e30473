#include "adapters/opencl/device_clock.h"

#include <algorithm>

namespace weft::opencl {
namespace {

constexpr uint64_t kTicksPerSecond = 1'000'000'000;
// Reading a timer can take a trip to the device.
constexpr uint64_t kTimerIntervalNs = 10'000'000;
// Syncs wait for the recorder in a small ring.
constexpr uint64_t kSendIntervalNs = 1'000'000;

// Asked first, because a driver older than OpenCL 2.1 has no such function to call.
bool offers_timer(cl_device_id device) {
  const auto platform = info<cl_platform_id>(driver.clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
  return driver.clGetDeviceAndHostTimer != nullptr &&
         info<cl_ulong>(driver.clGetPlatformInfo, platform, CL_PLATFORM_HOST_TIMER_RESOLUTION) != 0;
}

}  // namespace

DeviceClock::DeviceClock(cl_device_id device, const std::string& name)
    : device_(device),
      handle_(weft_clock_open(name.c_str(), kTicksPerSecond, 64)),
      has_timer_(offers_timer(device)) {}

void DeviceClock::sync_with_timer() {
  if (!has_timer_) return;
  const uint64_t before_ns = weft_now_ns();
  if (before_ns < timer_due_ns_) return;
  timer_due_ns_ = before_ns + kTimerIntervalNs;

  cl_ulong ticks = 0;
  cl_ulong on_unnamed_host_clock = 0;
  if (driver.clGetDeviceAndHostTimer(device_, &ticks, &on_unnamed_host_clock) == CL_SUCCESS) {
    offer({before_ns, ticks, weft_now_ns()});
  } else {
    has_timer_ = false;
  }
}

void DeviceClock::sync_with_enqueue(const Bracket& bracket) {
  if (!has_timer_) offer(bracket);
}

void DeviceClock::offer(const Bracket& bracket) {
  const uint64_t now_ns = weft_now_ns();
  const std::lock_guard lock(mutex_);
  if (!narrowest_unsent_ || bracket.width_ns() < narrowest_unsent_->width_ns()) {
    narrowest_unsent_ = bracket;
  }
  const Bracket best = *narrowest_unsent_;
  // A far better one does not wait its turn, since a short program may have no next turn.
  if (now_ns < send_due_ns_ && best.width_ns() >= narrowest_sent_ns_ / 2) return;

  weft_clock_sync(handle_, best.before_ns, best.ticks, best.after_ns);
  narrowest_unsent_.reset();
  narrowest_sent_ns_ = std::min(narrowest_sent_ns_, best.width_ns());
  send_due_ns_ = now_ns + kSendIntervalNs;
}

}  // namespace weft::opencl
