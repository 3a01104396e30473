#include "sdk/process.h"

#include <pthread.h>
#include <weft/weft.h>

#include "format/counter.h"
#include "sdk/buffer_memory.h"
#include "sdk/catalogue.h"
#include "sdk/enlist.h"
#include "sdk/futex.h"
#include "sdk/gates.h"
#include "sdk/lease.h"
#include "sdk/loaded_objects.h"
#include "sdk/prctl.h"
#include "sdk/system.h"
#include "sdk/writer.h"

namespace weft::sdk {
namespace {

using namespace format;

enum Membership : uint32_t { kUntried, kJoining, kOutside, kJoined };

uint32_t membership = kUntried;
Buffer buffer;

/// That of weft_start, which leaves out the program's children.
bool is_private;
Lineage own_lineage;

uint32_t pid;
uint64_t next_id;
bool watching_exits;

/// The finaliser of SplitMix64.
uint64_t scramble(uint64_t value) {
  value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
  value = (value ^ value >> 27) * 0x94d049bb133111eb;
  return value ^ value >> 31;
}

void seed_ids() {
  const uint64_t instance = scramble(reinterpret_cast<uintptr_t>(&next_id)) + pid;
  // Even, and far from the ids that cores make.
  next_id = scramble(scramble(instance) + weft_now_ns()) & ~(uint64_t{1} << 62 | 1);
}

void abandon_buffer() {
  unshare_catalogue();
  replace_buffer(buffer);
  unshare_gates();
}

void before_fork() {
  if (buffer_if_joined() != nullptr && !is_private) store<kOrdered>(buffer.control().has_forked, 1);
}

/// The child goes on in its parent's buffer. That takes no system call, so it works in any sandbox
/// or chroot, and costs the child no time.
void after_fork_in_child() {
  pid = tid_of(pthread_self());
  seed_ids();
  forget_parents_enlistment();
  if (membership == kJoined && !is_private && !is_writing()) {
    own_lineage = {{pid, weft_now_ns()}, own_lineage.in_other_namespace || pid == 1};
    store<kRelaxed>(buffer.control().last_forked, pid);
    return forget_parents_threads();
  }
  const int saved_errno = errno;
  const bool had_buffer = exchange(membership, kOutside) == kJoined;
  if (had_buffer && is_writing()) {
    // fork was called by a handler that interrupted an event, which goes on when that returns.
    abandon_buffer();
  } else if (had_buffer) {
    unmap_buffer(buffer);
    unshare_gates();
    forget_parents_threads();
  }
  errno = saved_errno;
}

bool join() {
  pid = static_cast<uint32_t>(getpid());
  seed_ids();
  watching_exits =
      pthread_atfork(before_fork, nullptr, after_fork_in_child) == 0 && watch_thread_exits();
  if (!watching_exits || !enlist(buffer)) return false;
  learn_own_thread_name();
  prepare_leases();
  publish_catalogue(buffer);
  share_catalogue(buffer);
  foresee_sandbox(buffer);
  return true;
}

[[gnu::noinline]] uint32_t settle_membership() {
  const Undisturbed undisturbed;
  if (replace(membership, kUntried, kJoining)) {
    store<kRelease>(membership, join() ? kJoined : kOutside);
  }
  // Another thread came first. Waiting, once, is better than losing this one's start.
  while (load<kAcquire>(membership) == kJoining) nap_for_a_millisecond();
  return load<kAcquire>(membership);
}

// The static library may be in a plugin, whose destructors run at dlclose as they do at the exit.
// Only at the exit are its static objects destroyed before them.
bool awaits_dlclose;
bool is_in_dlclose;

const struct ExitWatch {
  ~ExitWatch() { store<kRelaxed>(awaits_dlclose, false); }
} kExitWatch;

[[gnu::constructor(101)]] void at_load() {
  awaits_dlclose = can_be_unloaded();
  joined_buffer();
}

[[gnu::destructor]] void before_unload() { is_in_dlclose = awaits_dlclose; }

[[gnu::destructor(101)]] void at_unload() {
  const int saved_errno = errno;
  refresh_thread_name();
  if (const Buffer* joined = buffer_if_joined()) sign_off(*joined);
  errno = saved_errno;
  if (!is_in_dlclose) return;
  // Nothing may outlive the plugin's code. But the C library has the leases of a forked process in
  // its list of robust mutexes, so that keeps its mapping.
  if (watching_exits) stop_watching_thread_exits();
  if (exchange(membership, kOutside) == kJoined && lineage() == nullptr) abandon_buffer();
}

}  // namespace

const Buffer* joined_buffer() {
  uint32_t state = load<kOrdered>(membership);
  if (state < kOutside) state = settle_membership();
  return state == kJoined ? &buffer : nullptr;
}

const Buffer* buffer_if_joined() {
  return load<kAcquire>(membership) == kJoined ? &buffer : nullptr;
}

const Lineage* lineage() { return own_lineage.process.pid != 0 ? &own_lineage : nullptr; }

uint32_t own_pid() { return pid; }

const Buffer* join_privately() {
  if (joined_buffer() != nullptr || !watching_exits || !enlist_privately(buffer))
    return joined_buffer();
  is_private = true;
  own_lineage = {};
  learn_own_thread_name();
  foresee_sandbox(buffer);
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
