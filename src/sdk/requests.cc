#include "sdk/requests.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>
#include <weft/weft.h>

#include "format/ring.h"

namespace weft::sdk {
namespace {

using namespace format;

/// Each pins an eighth of the ring, and the program needs the rest.
constexpr uint32_t kMaxPins = 4;

template <typename Done>
void await(const Buffer& buffer, Done done) {
  wake_recorder(buffer);
  const uint64_t limit = weft_now_ns() + kPatienceNs;
  while (!done() && has_recorder(buffer) && weft_now_ns() < limit) usleep(1000);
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
    wake_recorder(buffer);
  }
}

bool signal_recorder(const Orders& orders, uint64_t own_pid_namespace, int signal) {
  const auto recorder = static_cast<pid_t>(load<kAcquire>(orders.recorder));
  if (recorder <= 0 || orders.pid_namespace != own_pid_namespace) return recorder > 0;
  const int saved_errno = errno;
  const bool present = kill(recorder, signal) == 0 || errno == EPERM;
  errno = saved_errno;
  return present;
}

bool has_recorder(const Buffer& buffer) {
  return signal_recorder(buffer.control().orders, buffer.header().process.pid_namespace, 0);
}

// Any other process that has got its pid ignores this signal.
void wake_recorder(const Buffer& buffer) {
  signal_recorder(buffer.control().orders, buffer.header().process.pid_namespace, SIGURG);
}

uint32_t await_answer(const Buffer& buffer, uint32_t serial) {
  const uint64_t& answer = buffer.control().answers[(serial - 1) % kRequests];
  const auto answered = [&] { return load<kAcquire>(answer) >> 32 == serial; };
  await(buffer, answered);
  return answered() ? static_cast<uint32_t>(load<kRelaxed>(answer)) : 0;
}

bool await_recorder(const Buffer& buffer) {
  await(buffer, [] { return false; });
  return load<kAcquire>(buffer.control().orders.recorder) == 0 && buffer.control().succeeded != 0;
}

}  // namespace weft::sdk
