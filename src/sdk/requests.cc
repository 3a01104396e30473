#include "sdk/requests.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>
#include <weft/weft.h>

#include "format/ring.h"
#include "sdk/buffer_memory.h"
#include "sdk/futex.h"
#include "sdk/prctl.h"

namespace weft::sdk {
namespace {

using namespace format;

/// Each pins an eighth of the ring, and the program needs the rest.
constexpr uint32_t kMaxPins = 4;

/// A recorder that has not heard its bell for so long may be dead.
constexpr uint64_t kSilenceNs = 100'000'000;

template <typename Done>
void await(const Buffer& buffer, Done done) {
  const uint32_t heard_before = load<kOrdered>(commons().rings_heard);
  wake_recorder();
  const uint64_t start = weft_now_ns();
  for (uint64_t waited = 0; waited < kPatienceNs; waited = weft_now_ns() - start) {
    if (done() || load<kAcquire>(buffer.control().orders.recorder) == 0) return;
    const bool is_silent =
        waited > kSilenceNs && load<kRelaxed>(commons().rings_heard) == heard_before;
    if (is_silent && !has_recorder(buffer)) return;
    if (!is_confined()) nap_for_a_millisecond();
  }
}

bool is_answered(const Buffer& buffer, uint32_t serial) {
  return serial != 0 &&
         load<kAcquire>(buffer.control().answers[(serial - 1) % kRequests]) >> 32 == serial;
}

}  // namespace

uint32_t post_request(const Buffer& buffer, const Request& request) {
  Control& control = buffer.control();
  uint32_t made = 0;
  do {
    const uint32_t taken = load<kAcquire>(control.requests_taken);
    made = load<kRelaxed>(control.requests_made);
    if (made - taken >= kRequests) {
      fetch_add(control.requests_refused, 1);
      return 0;
    }
  } while (!replace(control.requests_made, made, made + 1));

  Request& entry = control.requests[made % kRequests];
  memcpy(&entry.kind, &request.kind, sizeof request - offsetof(Request, kind));
  store<kRelease>(entry.serial, made + 1);
  return made + 1;
}

void post_trigger(const Buffer& buffer, const Request& request) {
  const uint32_t serial = post_request(buffer, request);
  if (serial != 0 && serial - load<kRelaxed>(buffer.control().requests_taken) <= kMaxPins) {
    pin_newest_slots(buffer, serial);
    wake_recorder();
  }
}

bool signal_recorder(const Orders& orders, uint64_t own_pid_namespace, int signal) {
  const auto recorder = static_cast<pid_t>(load<kAcquire>(orders.recorder));
  if (recorder <= 0 || orders.pid_namespace != own_pid_namespace || is_confined())
    return recorder > 0;
  const int saved_errno = errno;
  const bool present = kill(recorder, signal) == 0 || errno == EPERM;
  errno = saved_errno;
  return present;
}

bool has_recorder(const Buffer& buffer) {
  return signal_recorder(buffer.control().orders, buffer.header().process.pid_namespace, 0);
}

void wake_recorder() {
  fetch_add(commons().rings, 1);
  if (!is_confined()) wake_futex(&commons().rings, 1);
}

uint32_t await_answer(const Buffer& buffer, uint32_t serial) {
  await(buffer, [&] { return is_answered(buffer, serial); });
  const uint64_t answer = load<kAcquire>(buffer.control().answers[(serial - 1) % kRequests]);
  return answer >> 32 == serial ? static_cast<uint32_t>(answer) : 0;
}

bool take_leave(const Buffer& buffer) {
  const uint32_t serial = post_request(buffer, {.kind = Request::kLeave});
  await(buffer, [&] { return is_answered(buffer, serial); });
  return !is_answered(buffer, serial);
}

bool await_recorder(const Buffer& buffer) {
  await(buffer, [] { return false; });
  return load<kAcquire>(buffer.control().orders.recorder) == 0 && buffer.control().succeeded != 0;
}

}  // namespace weft::sdk
