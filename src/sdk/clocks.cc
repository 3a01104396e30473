#include <time.h>
#include <weft/weft.h>

#include "sdk/catalogue.h"
#include "sdk/process.h"

using namespace weft::format;
using namespace weft::sdk;

namespace {

/// The first entries hold the newest sync of each clock, so that a busy clock evicts only itself.
constexpr size_t kNewestSyncs = 127;

/// Leaves an entry alone that another thread is writing.
void write_sync(SyncEntry& entry, uint64_t serial, const Sync& sync) {
  if (exchange(entry.serial, kSyncInProgress) == kSyncInProgress) return;
  fence<kRelease>();
  store<kRelaxed>(entry.sync.clock, sync.clock);
  store<kRelaxed>(entry.sync.ticks, sync.ticks);
  store<kRelaxed>(entry.sync.before_ns, sync.before_ns);
  store<kRelaxed>(entry.sync.after_ns, sync.after_ns);
  store<kRelease>(entry.serial, serial);
}

}  // namespace

uint64_t weft_now_ns() {
  timespec time{};
  clock_gettime(CLOCK_BOOTTIME, &time);
  return static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(time.tv_nsec);
}

weft_clock weft_clock_open(const char* name, uint64_t ticks_per_second, unsigned bits) {
  if (name == nullptr) return {};
  const weft_clock clock{name_id(name)};
  Draft note(RecordType::kClockName);
  note.payload().word(clock.id).word(ticks_per_second).word(bits).text(name);
  declare(note, Share::kHandle);
  return clock;
}

weft_clock weft_clock_host() { return {kTraceClock}; }

// Not among the events, where a ring could overwrite the only one, or a window skip it.
void weft_clock_sync(weft_clock clock, uint64_t before_ns, uint64_t ticks, uint64_t after_ns) {
  const Buffer* buffer = clock.id > kCounterClock ? joined_buffer() : nullptr;
  if (buffer == nullptr) return;
  const uint64_t serial = fetch_add(buffer->header().sync_count, 1) + 1;
  const Sync sync{clock.id, ticks, before_ns, after_ns};
  SyncEntry* entries = buffer->header().syncs;
  write_sync(entries[clock.id % kNewestSyncs], serial, sync);
  write_sync(entries[kNewestSyncs + serial % (kSyncEntries - kNewestSyncs)], serial, sync);
}
