// Events that a library has, and reports late or never.
#include <weft/weft.h>

#include "sdk/gates.h"
#include "sdk/process.h"

using namespace weft::format;
using namespace weft::sdk;

void weft_events_missed(uint64_t begin_ns, uint64_t end_ns) {
  const Buffer* buffer = is_recording() ? joined_buffer() : nullptr;
  if (buffer != nullptr) buffer->control().missed.add(begin_ns, end_ns);
}

void weft_deferral_begin() {
  const Buffer* buffer = joined_buffer();
  if (buffer != nullptr && fetch_add(buffer->control().deferrals, 1) == 0)
    store<kRelaxed>(buffer->control().deferred_since_ns, weft_now_ns());
}

void weft_deferral_end() {
  const Buffer* buffer = joined_buffer();
  if (buffer == nullptr) return;
  // Its begin may be from before there was a buffer.
  uint64_t& deferrals = buffer->control().deferrals;
  for (uint64_t open = 0; (open = load<kRelaxed>(deferrals)) != 0;) {
    if (replace(deferrals, open, open - 1)) return;
  }
}
