#include "sdk/process.h"

#include <elf.h>

#include <link.h>
#include <pthread.h>

#include <sys/auxv.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>
#include <weft/weft.h>

#include "format/counter.h"
#include "sdk/buffer_file.h"
#include "sdk/catalogue.h"
#include "sdk/enlist.h"
#include "sdk/gates.h"
#include "sdk/system.h"
#include "sdk/writer.h"

extern "C" [[gnu::visibility("hidden")]] const ElfW(Ehdr) __ehdr_start;

namespace weft::sdk {
namespace {

using namespace format;

enum Membership : uint32_t { kUntried, kJoining, kOutside, kJoined };

uint32_t membership = kUntried;
Buffer buffer;

uint64_t next_id;
bool prepared;
bool watching_exits;

/// The finaliser of SplitMix64.
uint64_t scramble(uint64_t value) {
  value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
  value = (value ^ value >> 27) * 0x94d049bb133111eb;
  return value ^ value >> 31;
}

void seed_ids() {
  const uint64_t instance =
      scramble(reinterpret_cast<uintptr_t>(&next_id)) + static_cast<uint64_t>(getpid());
  // Even, and far from the ids that cores make.
  next_id = scramble(scramble(instance) + weft_now_ns()) & ~(uint64_t{1} << 62 | 1);
}

/// Lets go of the buffer, but leaves memory at its address for whoever is still writing there.
void abandon_buffer() {
  map_private(buffer.base(), Buffer::bytes_for(buffer.slot_count()));
  unshare_gates();
}

/// Most children exec at once, so a child gets its own buffer only at its first event.
void leave_parents_buffer() {
  forget_parents_enlistment();
  if (membership == kOutside) return seed_ids();
  const Undisturbed undisturbed;
  seed_ids();
  if (membership == kJoined && is_writing()) {
    // fork was called by a handler that interrupted an event, which goes on when that returns.
    abandon_buffer();
    membership = kOutside;
    return;
  }
  if (membership == kJoined) munmap(buffer.base(), Buffer::bytes_for(buffer.slot_count()));
  unshare_gates();
  forget_parents_threads();
  membership = kUntried;
}

void prepare() {
  prepared = true;
  seed_ids();
  if (pthread_atfork(nullptr, nullptr, leave_parents_buffer) != 0) return;
  watching_exits = watch_thread_exits();
  if (watching_exits) read_environment();
}

bool join() {
  if (!prepared) prepare();
  if (!watching_exits || !enlist(buffer)) return false;
  publish_catalogue(buffer);
  return true;
}

[[gnu::noinline]] uint32_t settle_membership() {
  const Undisturbed undisturbed;
  if (replace(membership, kUntried, kJoining)) {
    store<kRelease>(membership, join() ? kJoined : kOutside);
  }
  // Another thread of a forked child came first. Waiting, once, is better than losing its start.
  while (load<kAcquire>(membership) == kJoining) usleep(100);
  return load<kAcquire>(membership);
}

bool can_be_unloaded() {
#ifdef WEFT_NEVER_UNLOADED
  return false;
#else
  const uintptr_t own_headers = reinterpret_cast<uintptr_t>(&__ehdr_start) + __ehdr_start.e_phoff;
  return own_headers != getauxval(AT_PHDR);
#endif
}

[[gnu::constructor(101)]] void at_load() { joined_buffer(); }

[[gnu::destructor(101)]] void at_unload() {
  const Undisturbed undisturbed;
  refresh_thread_name();
  sign_off(load<kAcquire>(membership) == kJoined ? &buffer : nullptr);
  if (!can_be_unloaded()) return;
  // The static library, in a plugin: nothing may outlive its code.
  if (watching_exits) stop_watching_thread_exits();
  if (exchange(membership, kOutside) == kJoined) abandon_buffer();
}

}  // namespace

const Buffer* joined_buffer() {
  uint32_t state = load<kOrdered>(membership);
  if (state < kOutside) state = settle_membership();
  return state == kJoined ? &buffer : nullptr;
}

const Buffer* join_privately() {
  if (joined_buffer() != nullptr || !watching_exits || !enlist_privately(buffer))
    return joined_buffer();
  // Other threads trace meanwhile, and must not wait: what they have decided or named is redone.
  store<kOrdered>(membership, kJoined);
  publish_catalogue(buffer);
  reset_own_gates();
  return &buffer;
}

uint64_t read_ticks() { return clock_id() == kCounterClock ? read_counter() : weft_now_ns(); }

uint64_t clock_id() {
  return load<kRelaxed>(buffer.header().settings.clock) == kCounterClock ? kCounterClock
                                                                         : kTraceClock;
}

uint64_t unique_id() {
  joined_buffer();
  return fetch_add(next_id, 2);
}

}  // namespace weft::sdk
