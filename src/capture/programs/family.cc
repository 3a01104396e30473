#include "capture/programs/family.h"

#include <csignal>

#include "base/processes.h"
#include "format/ring.h"

namespace weft {

using namespace format;

std::optional<pid_t> Family::writer_of(uint32_t slot) const {
  const Word first = load<kRelaxed>(buffer_->slot_words(slot)[kChunkHeaderWords]);
  const uint32_t child = load<kRelaxed>(buffer_->control().has_forked) != 0
                             ? load<kRelaxed>(buffer_->lease(slot).pid)
                             : 0;
  if (child == 0 || !founder_) return founder_;
  return Head::unpack(first).id == kInOtherNamespace ? std::nullopt
                                                     : std::optional(static_cast<pid_t>(child));
}

Family::News Family::look(uint64_t earlier_ticks) {
  News news;
  const auto note_end = [&](std::optional<pid_t> pid, const uint32_t& exited) {
    // After exec, the process is still running.
    if (load<kOrdered>(exited) == 0 && !(pid && process_is_running(*pid)))
      news.crashed.push_back(pid);
  };

  is_alive_ = is_alive_ && buffer_.has_writer();
  const bool has_forked = load<kOrdered>(buffer_->control().has_forked) != 0;
  // Its children keep the buffer's lock, so then only the pid can tell.
  if (founder_is_alive_ &&
      (!is_alive_ || (has_forked && founder_ && kill(*founder_, 0) != 0 && errno == ESRCH))) {
    founder_is_alive_ = false;
    note_end(founder_, buffer_->control().exited);
  }
  if (!has_forked) return news;

  std::set<uint32_t> living;
  std::set<uint32_t> ended;
  for (uint32_t slot = 0; slot < buffer_->slots_touched(); ++slot) {
    const uint64_t state = load<kAcquire>(buffer_->slot(slot).state);
    if (phase_of(state) != kOpen) continue;
    const Lease& lease = buffer_->lease(slot);
    const uint32_t child = load<kAcquire>(lease.pid);
    const bool is_abandoned = child != 0 ? lease.has_lapsed() : !founder_is_alive_;
    const std::optional<pid_t> pid = writer_of(slot);
    // A ring's slot may have gone to another writer meanwhile.
    if (load<kOrdered>(buffer_->slot(slot).state) != state) continue;
    if (is_abandoned) {
      if (child != 0 && ended.insert(child).second) note_end(pid, lease.exited);
      seal_abandoned_slot(*buffer_, slot, earlier_ticks);
    } else if (child != 0 && living.insert(child).second && !children_.contains(child) && pid) {
      news.newcomers.push_back(*pid);
    }
  }
  children_ = std::move(living);
  return news;
}

}  // namespace weft
