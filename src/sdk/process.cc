#include "sdk/process.h"

#include <elf.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>
#include <weft/weft.h>

#include "format/counter.h"
#include "sdk/buffer_file.h"
#include "sdk/catalogue.h"
#include "sdk/gates.h"
#include "sdk/writer.h"

extern "C" [[gnu::visibility("hidden")]] const ElfW(Ehdr) __ehdr_start;

namespace weft::sdk {
namespace {

using namespace format;

enum Membership : uint32_t { kUntried, kJoining, kOutside, kJoined };

uint32_t membership = kUntried;
Buffer buffer;
uint64_t clock_in_use = kTraceClock;
uint64_t next_id;
bool prepared;
// A copy, because a child may be forked after the program has cleared its environment.
char capture_folder[PATH_MAX];

/// While it lives, no handler runs on this thread, it cannot be cancelled, and errno is ours.
class Undisturbed {
 public:
  Undisturbed() : errno_(errno) {
    sigset_t all;
    sigfillset(&all);
    // A blocked fault kills at once, where a sandbox's handler might have answered it.
    sigdelset(&all, SIGSYS);
    pthread_sigmask(SIG_BLOCK, &all, &signals_);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
  }
  Undisturbed(const Undisturbed&) = delete;
  Undisturbed& operator=(const Undisturbed&) = delete;
  ~Undisturbed() {
    pthread_setcancelstate(cancel_state_, nullptr);
    pthread_sigmask(SIG_SETMASK, &signals_, nullptr);
    errno = errno_;
  }

 private:
  int errno_;
  int cancel_state_ = 0;
  sigset_t signals_{};
};

/// The finaliser of SplitMix64.
uint64_t scramble(uint64_t value) {
  value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
  value = (value ^ value >> 27) * 0x94d049bb133111eb;
  return value ^ value >> 31;
}

void seed_ids() {
  const uint64_t instance =
      scramble(reinterpret_cast<uintptr_t>(&next_id)) + static_cast<uint64_t>(getpid());
  next_id = scramble(scramble(instance) + weft_now_ns()) & ~uint64_t{1};
}

/// Lets go of the buffer, but leaves memory at its address for whoever is still writing there.
void abandon_buffer() {
  map_private(buffer.base(), Buffer::bytes_for(buffer.slot_count()));
  unshare_gates();
}

/// Most children exec at once, so a child gets its own buffer only at its first event.
void leave_parents_buffer() {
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
  const char* folder = secure_getenv(kCaptureVariable);
  if (pthread_atfork(nullptr, nullptr, leave_parents_buffer) != 0) return;
  if (folder != nullptr && strlen(folder) < sizeof capture_folder && watch_thread_exits()) {
    memcpy(capture_folder, folder, strlen(folder) + 1);
  }
}

bool join() {
  if (!prepared) prepare();
  if (capture_folder[0] == '\0' || !create_buffer(capture_folder, buffer)) return false;
  clock_in_use = buffer.header().settings.clock;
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
  if (!can_be_unloaded()) return;
  // The static library, in a plugin: nothing may outlive its code.
  if (capture_folder[0] != '\0') stop_watching_thread_exits();
  if (exchange(membership, kOutside) == kJoined) abandon_buffer();
}

}  // namespace

const Buffer* joined_buffer() {
  uint32_t state = load<kAcquire>(membership);
  if (state < kOutside) state = settle_membership();
  return state == kJoined ? &buffer : nullptr;
}

uint64_t read_ticks() { return clock_in_use == kCounterClock ? read_counter() : weft_now_ns(); }

uint64_t clock_id() { return clock_in_use; }

uint64_t unique_id() {
  joined_buffer();
  return fetch_add(next_id, 2);
}

}  // namespace weft::sdk
