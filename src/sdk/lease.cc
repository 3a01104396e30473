#include "sdk/lease.h"

#include <pthread.h>
#include <string.h>

#include "format/ring.h"
#include "sdk/prctl.h"
#include "sdk/process.h"

namespace weft::sdk {
namespace {

using namespace format;

/// Never locked: each lease begins as a copy of it.
pthread_mutex_t fresh_mutex;
bool has_robust_mutexes;

static_assert(sizeof fresh_mutex <= sizeof Lease::mutex);

pthread_mutex_t* mutex_of(Lease& lease) { return reinterpret_cast<pthread_mutex_t*>(lease.mutex); }

bool can_lock() {
#ifdef __GLIBC__
  return has_robust_mutexes;
#else
  // musl tells the kernel of a thread's first such mutex.
  return has_robust_mutexes && !is_confined();
#endif
}

template <typename Visit>
void for_each_open_slot(const Buffer& buffer, Visit visit) {
  for (uint32_t index = 0; index < buffer.slots_touched(); ++index) {
    if (phase_of(load<kAcquire>(buffer.slot(index).state)) == kOpen)
      visit(index, buffer.lease(index));
  }
}

}  // namespace

void prepare_leases() {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  has_robust_mutexes = pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED) == 0 &&
                       pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST) == 0 &&
                       pthread_mutex_init(&fresh_mutex, &attributes) == 0;
  pthread_mutexattr_destroy(&attributes);
}

void take_lease(Lease& lease) {
  lease = {};
  if (lineage() == nullptr) return;
  lease.pid = own_pid();
  if (!can_lock()) return;
  memcpy(lease.mutex, &fresh_mutex, sizeof fresh_mutex);
  [[maybe_unused]] const int is_free = pthread_mutex_trylock(mutex_of(lease));
}

void end_lease(Lease& lease) {
  // Only one that was locked is not all zeros.
  if (lineage() != nullptr && lease.mutex[0] != 0) pthread_mutex_unlock(mutex_of(lease));
}

void mark_leases_as_exited(const Buffer& buffer) {
  for_each_open_slot(buffer, [](uint32_t /*index*/, Lease& lease) {
    if (load<kRelaxed>(lease.pid) == own_pid()) store<kRelaxed>(lease.exited, 1);
  });
}

void seal_lapsed_slots(const Buffer& buffer) {
  for_each_open_slot(buffer, [&](uint32_t index, Lease& lease) {
    if (lease.has_lapsed() && exchange(lease.pid, 0) != 0) seal_abandoned_slot(buffer, index, 0);
  });
}

}  // namespace weft::sdk
