#include "capture/devices/core_feed.h"

#include <fmt/core.h>

#include <algorithm>

#include "device/notes.h"

namespace weft {
namespace {

using namespace format;

/// A chunk from more resets ago than this is garbage.
constexpr uint64_t kMostBoots = 1024;

}  // namespace

CoreFeed::CoreFeed(Context& context, std::shared_ptr<const device::Core> core,
                   const CoreStatus& status, std::unique_ptr<SourceStream> stream)
    : context_(context),
      core_(std::move(core)),
      stream_(std::move(stream)),
      status_(status),
      session_(status.session),
      first_chunk_(status.trace.first),
      first_beats_(status.beats),
      reader_(context.link.memory(), *core_, device::RingReader::kTrace,
              first_chunk_ + static_cast<uint32_t>(context.link.orders_of(*core_).saved)),
      flushed_chunk_(reader_.position()),
      split_chunk_(reader_.position()),
      words_to_skip_(context.link.orders_of(*core_).saved >> 32) {
  context_.link.set(*core_, offsetof(CoreOrders, source), stream_->source());
  stream_->add_definition(device::core_notes(context_.link.catalogue(), *core_));
  stream_->flush();
}

std::string CoreFeed::title() const {
  return fmt::format("core {} of {}", core_->name, context_.link.catalogue().name);
}

uint64_t CoreFeed::clock_of(uint64_t boot) const {
  return device::clock_id(context_.link.catalogue(), session_, boot);
}

uint64_t CoreFeed::define_clock(uint64_t boot) {
  const uint64_t clock = clock_of(boot);
  if (!defined_clocks_.insert(clock).second) return clock;
  std::vector<uint64_t>& clocks = context_.clocks;
  const auto earlier = static_cast<size_t>(std::ranges::find(clocks, clock) - clocks.begin());
  if (earlier == clocks.size()) clocks.push_back(clock);
  stream_->add_definition(device::clock_note(context_.link.catalogue(), clock, earlier + 1));
  return clock;
}

bool CoreFeed::look(Timestamp time) {
  CoreStatus status = context_.link.status_of(*core_);
  if (status.key != core_->key || status.session != session_ || status.trace.first != first_chunk_)
    return false;
  if (const uint32_t events = status.too_deep - status_.too_deep; events != 0) {
    stream_->add_loss(LossKind::kTooDeep, events, kTraceClock,
                      static_cast<uint64_t>(last_look_.ns()), static_cast<uint64_t>(now().ns()));
    context_.report.too_deep_on_cores.add(place(), events, last_look_, time);
  }
  if (status.beats != status_.beats) last_beat_ = time;
  if (status.ticks == 0)
    std::tie(status.boot, status.ticks) = std::pair(status_.boot, status_.ticks);
  status_ = status;
  last_look_ = time;
  return true;
}

void CoreFeed::add_sync(const Pinger::Reading& reading) {
  if (context_.link.boot() - reading.boot >= kMostBoots) return;
  const Sync sync{define_clock(reading.boot), reading.ticks,
                  static_cast<uint64_t>(reading.before.ns()),
                  static_cast<uint64_t>(reading.after.ns())};
  context_.clock.follow(sync, context_.link.catalogue().ticks_per_second);
  stream_->add_sync(sync);
}

void CoreFeed::take_chunks(uint64_t alive_ticks, bool is_last) {
  reader_.read(status_.trace, [&](const auto& chunk) { take(chunk, alive_ticks, is_last); });
  taken_until_ = last_look_;
}

void CoreFeed::take(const device::RingReader::Chunk& chunk, uint64_t alive_ticks, bool is_last) {
  ChunkHeader& header = chunk.header();
  // The device may have booted once more since we looked.
  if (context_.link.boot() + uint64_t{1} - header.clock >= kMostBoots) return;
  const bool is_of_this_boot = header.clock == status_.boot;
  if (!is_of_this_boot) alive_ticks = 0;
  const uint64_t clock = header.clock = define_clock(header.clock);
  const auto time_of = [&](uint64_t ticks) { return context_.clock.time_of(clock, ticks); };
  if (std::exchange(batch_clock_, clock) != clock || stream_->batch_is_full()) flush();

  // The reader finds later gaps by itself.
  if (!std::exchange(has_chunks_, true) && chunk.follows_gap && split_chunk_ == first_chunk_) {
    const Timestamp end = time_of(header.begin_ticks);
    const Timestamp begin = std::min(began_, end);
    stream_->add_loss(LossKind::kOverwritten, 0, kTraceClock, static_cast<uint64_t>(begin.ns()),
                      static_cast<uint64_t>(end.ns()));
    context_.report.overwritten_on_cores.add(place(), 0, begin, end);
  }
  // A core that finds its ring full after a reset counts what it drops, but cannot say when.
  if (!is_of_this_boot && !chunk.is_sealed() && header.lost != 0 && is_last &&
      !std::exchange(has_loss_after_reset_, true)) {
    stream_->add_loss(LossKind::kBufferFull, 0, kTraceClock,
                      static_cast<uint64_t>(time_of(header.end_ticks).ns()),
                      static_cast<uint64_t>(last_look_.ns()));
  }
  if (std::exchange(split_chunk_, header.sequence) != header.sequence) {
    splitter_ = {};
    words_to_skip_ = 0;
  }
  if (words_to_skip_ != 0) splitter_.skip(chunk.words, std::exchange(words_to_skip_, 0), 0, 0);
  splitter_.take(
      chunk.words, alive_ticks, is_last, [&](const ChunkHeader& piece, auto context, auto records) {
        stream_->add_chunk(piece, context, records);
        if (piece.lost == 0) return;
        context_.report.dropped_on_cores.add(place(), piece.lost, time_of(piece.lost_begin_ticks),
                                             time_of(piece.lost_end_ticks));
      });
}

void CoreFeed::release() {
  if (reader_.position() - flushed_chunk_ > status_.trace.slots / 8) flush();
  context_.link.set(*core_, offsetof(CoreOrders, released), flushed_chunk_ - first_chunk_);
}

void CoreFeed::flush() {
  const uint64_t words =
      split_chunk_ == reader_.position() ? splitter_.words_taken() + words_to_skip_ : 0;
  const uint64_t progress = words << 32 | (reader_.position() - first_chunk_);
  const auto record = [this](size_t offset, auto value) {
    if (context_.link.orders_of(*core_).session == session_)
      context_.link.set(*core_, offset, value);
  };
  stream_->flush([&](uint32_t crc) {
    record(offsetof(CoreOrders, staged_crc), crc);
    record(offsetof(CoreOrders, staged), progress);
  });
  record(offsetof(CoreOrders, saved), progress);
  flushed_chunk_ = reader_.position();
}

void CoreFeed::note_wipe(Timestamp time) {
  stream_->add_loss(LossKind::kDeviceWiped, 0, kTraceClock,
                    static_cast<uint64_t>(taken_until_.ns()), static_cast<uint64_t>(time.ns()));
  context_.report.wiped_on_cores.add(place(), 0, taken_until_, time);
  stream_->flush();
}

void CoreFeed::note_silence() {
  Draft note(RecordType::kLastSeen);
  note.payload().word(define_clock(status_.boot)).word(status_.ticks);
  stream_->add_note(note);
}

}  // namespace weft
