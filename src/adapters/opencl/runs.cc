#include "adapters/opencl/runs.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>
#include <vector>

namespace weft::opencl {
namespace {

struct DeviceTimes {
  cl_ulong queued = 0;
  cl_ulong start = 0;
  cl_ulong end = 0;
};

std::optional<DeviceTimes> device_times(cl_event event) {
  const auto time = [&](cl_profiling_info which) {
    return info<cl_ulong>(driver.clGetEventProfilingInfo, event, which);
  };
  const DeviceTimes times{time(CL_PROFILING_COMMAND_QUEUED), time(CL_PROFILING_COMMAND_START),
                          time(CL_PROFILING_COMMAND_END)};
  return times.start != 0 && times.end >= times.start ? std::optional(times) : std::nullopt;
}

Bracket bracket_of_queueing(const Run& run, const DeviceTimes& times) {
  Bracket bracket{run.enqueue_began_ns, times.queued, run.enqueue_returned_ns};
  // A blocking call lasted past the command's end, so the queueing was at least that much earlier.
  // A thousandth is left for the drift between the two clocks.
  const uint64_t queued_to_end = times.end - times.queued;
  const uint64_t earlier_ns = queued_to_end - queued_to_end / 1000;
  if (run.blocking && earlier_ns < bracket.width_ns()) bracket.after_ns -= earlier_ns;
  return bracket;
}

void record(const Run& run, cl_int status, const std::optional<DeviceTimes>& times) {
  if (times) {
    DeviceClock& clock = run.engine->device().clock();
    if (times->queued != 0) clock.sync_with_enqueue(bracket_of_queueing(run, *times));
    weft_task_run_at(run.task, run.engine->handle(), clock.handle(), times->start, times->end);
  } else if (status == CL_COMPLETE) {
    WEFT_LOG("opencl", WEFT_WARNING, "the driver gave no times for %s", run.name.c_str());
  } else {
    WEFT_LOG("opencl", WEFT_ERROR, "%s failed with status %d", run.name.c_str(), status);
  }
}

/// A ticket is the place in the table, and above that how often the place has been used.
constexpr unsigned kPlaceBits = sizeof(uintptr_t) == 8 ? 32 : 18;

size_t place_of(Runs::Ticket ticket) {
  return static_cast<uintptr_t>(ticket) % (uintptr_t{1} << kPlaceBits);
}

}  // namespace

Runs::Ticket Runs::watch(Run run) {
  cl_event event = run.event.get();
  std::unique_lock lock(mutex_);
  if (unused_.empty()) {
    // So that recycling cannot fail.
    if (unused_.capacity() <= entries_.size()) unused_.reserve(2 * entries_.size() + 1);
    entries_.emplace_back();
    unused_.push_back(entries_.size() - 1);
  }
  Entry& entry = entries_[unused_.back()];
  const auto ticket = entry.ticket =
      static_cast<Ticket>((entry.uses++ * 2 + 1) << kPlaceBits | unused_.back());
  unused_.pop_back();
  entry.run = std::move(run);
  const size_t watched = entries_.size() - unused_.size();
  sweep_at_ = std::min(sweep_at_, std::max(kLeastToSweep, 2 * watched));
  const bool crowded = watched >= sweep_at_;
  if (crowded) sweep_at_ *= 2;
  lock.unlock();

  // The callback owns nothing, so nothing leaks if it never comes.
  driver.clSetEventCallback(event, CL_COMPLETE, on_end, std::bit_cast<void*>(ticket));
  if (crowded) sweep();
  return ticket;
}

void Runs::on_end(cl_event event, cl_int status, void* ticket) {
  unnoticed([&] {
    const auto times = status == CL_COMPLETE ? device_times(event) : std::nullopt;
    // A driver may say CL_COMPLETE here for a command that failed.
    Runs& runs = lasting<Runs>();
    if (!times) return static_cast<void>(runs.record_if_ended(std::bit_cast<Ticket>(ticket)));

    Run ended;
    const std::lock_guard lock(runs.mutex_);
    if (Entry* entry = runs.find_locked(std::bit_cast<Ticket>(ticket))) {
      record(entry->run, status, times);
      entry->ticket = Ticket::kNone;
      ended = runs.recycle_locked(std::bit_cast<Ticket>(ticket));
    }
  });
}

bool Runs::record_if_ended(Ticket ticket) {
  Run ended;
  std::unique_lock lock(mutex_);
  Entry* entry = find_locked(ticket);
  if (entry == nullptr) return true;
  ++entry->askers;
  cl_event event = entry->run.event.get();
  lock.unlock();

  const auto status = info<cl_int>(driver.clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
  const auto times = status == CL_COMPLETE ? device_times(event) : std::nullopt;

  lock.lock();
  --entry->askers;
  if (status <= CL_COMPLETE && std::exchange(entry->ticket, Ticket::kNone) == ticket)
    record(entry->run, status, times);
  ended = recycle_locked(ticket);
  return status <= CL_COMPLETE;
}

bool Runs::holds(cl_event event) {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(entries_,
                             [&](const Entry& entry) { return entry.run.event.get() == event; });
}

Runs::Entry* Runs::find_locked(Ticket ticket) {
  if (ticket == Ticket::kNone) return nullptr;
  Entry& entry = entries_[place_of(ticket)];
  return entry.ticket == ticket ? &entry : nullptr;
}

Run Runs::recycle_locked(Ticket ticket) {
  Entry& entry = entries_[place_of(ticket)];
  if (entry.ticket != Ticket::kNone || entry.askers != 0) return {};
  unused_.push_back(place_of(ticket));
  return std::move(entry.run);
}

// Finds the runs that ended with neither a callback nor a wait, each time their number doubles.
void Runs::sweep() {
  std::vector<Ticket> all;
  {
    const std::lock_guard lock(mutex_);
    for (const Entry& entry : entries_) all.push_back(entry.ticket);
  }
  for (const Ticket ticket : all) record_if_ended(ticket);
}

}  // namespace weft::opencl
