#include "capture/programs/doorbell.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <system_error>

namespace weft {

using namespace format;

Doorbell::Doorbell(Commons& commons, std::function<void()> on_ring)
    : commons_(commons), on_ring_(std::move(on_ring)) {
  try {
    thread_ = std::thread(&Doorbell::listen, this, load<kOrdered>(commons.rings_heard));
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the recorder also polls.
  }
}

Doorbell::~Doorbell() {
  if (!thread_.joinable()) return;
  is_leaving_ = true;
  fetch_add(commons_.rings, 1);
  syscall(SYS_futex, &commons_.rings, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
  thread_.join();
}

void Doorbell::listen(uint32_t heard) {
  // The program can write over the word, and must not keep us here that way.
  const long patience[] = {2, 0};
  while (!is_leaving_) {
    syscall(SYS_futex, &commons_.rings, FUTEX_WAIT, heard, patience, nullptr, 0);
    const uint32_t rings = load<kOrdered>(commons_.rings);
    if (rings == heard || is_leaving_) continue;
    store<kOrdered>(commons_.rings_heard, heard = rings);
    on_ring_();
    usleep(200);
  }
}

}  // namespace weft
