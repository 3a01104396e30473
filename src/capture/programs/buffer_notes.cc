#include "capture/programs/buffer_notes.h"

#include <algorithm>

#include "format/buffer_notes.h"

namespace weft {
namespace {

using namespace format;

/// Short runs need many syncs; long ones must not fill the file with them.
Duration sync_period(Duration age) { return std::clamp(age / 8, kMillisecond, kSecond); }

uint64_t width_of(const Sync& sync) { return sync.after_ns - sync.before_ns; }

}  // namespace

void NameCopier::copy_new(const Buffer& buffer, SourceStream& stream) {
  const uint32_t count = std::min<uint32_t>(load<kAcquire>(buffer.header().name_count), kMaxNames);
  for (; next_id_ < count; ++next_id_) pending_.push_back(next_id_);
  std::erase_if(pending_, [&](uint32_t id) {
    Word note[kMaxNoteWords];
    const size_t words = copy_name(buffer, id, note);
    if (words != 0) stream.add_definition({note, words});
    return words != 0;
  });
}

void SyncCopier::copy_new(const Buffer& buffer, SourceStream& stream) {
  count_seen_ = load<kRelaxed>(buffer.header().sync_count);
  if (count_seen_ == 0) return;
  std::vector<Sync> syncs;
  for (size_t i = 0; i < kSyncEntries; ++i) {
    const SyncEntry& entry = buffer.header().syncs[i];
    const uint64_t serial = load<kAcquire>(entry.serial);
    if (serial == kSyncInProgress || serial == serials_[i]) continue;
    const Sync sync{load<kRelaxed>(entry.sync.clock), load<kRelaxed>(entry.sync.ticks),
                    load<kRelaxed>(entry.sync.before_ns), load<kRelaxed>(entry.sync.after_ns)};
    fence<kAcquire>();
    if (load<kRelaxed>(entry.serial) != serial) continue;
    serials_[i] = serial;
    // The host's own clocks are the recorder's to sync.
    if (sync.clock > kCounterClock) syncs.push_back(sync);
  }
  std::ranges::sort(syncs, {}, &Sync::before_ns);
  for (const Sync& sync : syncs) offer(sync, stream);
}

void SyncCopier::offer(const Sync& sync, SourceStream& stream) {
  // Such a flood is no set of real clocks, and must not grow our memory.
  if (clocks_.size() >= kMaxNames && !clocks_.contains(sync.clock)) return stream.add_sync(sync);
  Clock& clock = clocks_.try_emplace(sync.clock, Clock{.first_ns = sync.before_ns}).first->second;
  if (sync.before_ns >= clock.period_end_ns) {
    if (clock.narrowest) stream.add_sync(*clock.narrowest);
    clock.narrowest.reset();
    clock.period_end_ns =
        sync.before_ns +
        static_cast<uint64_t>(sync_period(static_cast<Duration>(sync.before_ns - clock.first_ns)));
  }
  if (!clock.narrowest || width_of(sync) < width_of(*clock.narrowest)) clock.narrowest = sync;
}

void SyncCopier::flush(SourceStream& stream) {
  for (auto& [id, clock] : clocks_) {
    if (clock.narrowest) stream.add_sync(*clock.narrowest);
    clock.narrowest.reset();
  }
}

}  // namespace weft
