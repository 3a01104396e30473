// Controlling the capture from the program.
#include <weft/detail/capture.h>
#include <weft/weft.h>

#include "sdk/enlist.h"
#include "sdk/futex.h"
#include "sdk/gates.h"
#include "sdk/prctl.h"
#include "sdk/process.h"
#include "sdk/requests.h"
#include "sdk/system.h"
#include "sdk/watch.h"

using namespace weft::format;
using namespace weft::sdk;

namespace {

/// The pid of the process in which a thread has its turn. A mutex would stay locked after fork.
uint32_t turn;

/// One thread at a time starts or stops.
class Turn {
 public:
  Turn() {
    joined_buffer();
    while (exchange(turn, own_pid()) == own_pid()) {
      if (!is_confined()) nap_for_a_millisecond();
    }
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() { store<kRelease>(turn, 0); }
};

/// Has an agent record this process, unless a recorder does already. It makes many system calls.
const Buffer* begin_capture(const char* output) {
  const Undisturbed undisturbed;
  const Buffer* buffer = join_privately();
  if (buffer == nullptr) return nullptr;
  // The last capture's agent may still be at work.
  if (load<kOrdered>(buffer->control().stopped_ns) != 0) await_recorder(*buffer);
  return has_recorder(*buffer) || start_own_capture(output) ? buffer : nullptr;
}

unsigned ask_for_file(Request::Kind kind) {
  const Buffer* buffer = joined_buffer();
  if (buffer == nullptr || load<kAcquire>(buffer->control().orders.recorder) == 0) return 0;
  const uint32_t serial = post_request(*buffer, {.kind = kind, .time_ns = weft_now_ns()});
  return serial != 0 ? await_answer(*buffer, serial) : 0;
}

}  // namespace

void weft_trigger(const char* reason) {
  if (reason == nullptr) reason = "";
  WEFT_INSTANT("weft", "trigger", WEFT_STR("reason", reason));
  const Buffer* buffer = is_recording() ? joined_buffer() : nullptr;
  if (buffer == nullptr) return;
  if (!is_ordered(*buffer, kTakesTriggers))
    return store<kRelaxed>(buffer->control().triggered_in_vain, 1);
  Request request{.kind = Request::kTrigger, .time_ns = weft_now_ns()};
  memcpy(request.reason, reason, strnlen(reason, sizeof request.reason - 1));
  post_trigger(*buffer, request);
}

bool weft_in_capture_() {
  const Buffer* buffer = joined_buffer();
  return buffer != nullptr && load<kOrdered>(buffer->control().stopped_ns) == 0 &&
         (buffer->control().reusable == 0 || has_recorder(*buffer));
}

bool weft_start(const char* output) {
  const Turn ours;
  const Buffer* buffer = joined_buffer();
  if (buffer == nullptr || buffer->control().reusable != 0) buffer = begin_capture(output);
  if (buffer == nullptr) return false;
  set_paused(*buffer, false);
  if (load<kAcquire>(buffer->control().orders.start.kind) == Watch::kCall) reach_start(*buffer);
  return load<kOrdered>(buffer->control().stopped_ns) == 0;
}

bool weft_stop() {
  const Turn ours;
  const Buffer* buffer = joined_buffer();
  if (buffer == nullptr) return false;
  if (has_own_capture(*buffer)) return end_own_capture(*buffer);
  const bool was_recording = is_recording();
  set_paused(*buffer, true);
  return was_recording;
}

unsigned weft_snapshot() { return ask_for_file(Request::kSnapshot); }

unsigned weft_rotate() { return ask_for_file(Request::kRotate); }
