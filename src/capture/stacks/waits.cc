#include "capture/stacks/waits.h"

#include <algorithm>

namespace weft::stacks {

void Waits::offer_stack(uint32_t tid, Timestamp time, Stack stack, std::optional<LateStack> late) {
  threads_[tid].offers.push_back({time, std::move(stack), std::move(late)});
}

void Waits::leave_cpu(uint32_t tid, Timestamp time, bool is_preempted) {
  Thread& thread = threads_[tid];
  // A wait that is still open here has lost the record of its end, so its length is unknown.
  thread.waits_since.reset();
  thread.stack.reset();
  for (; !thread.offers.empty() && thread.offers.front().time <= time; thread.offers.pop_front()) {
    thread.stack = std::move(thread.offers.front().stack);
    thread.late = std::move(thread.offers.front().late);
  }
  if (is_preempted) return;
  thread.waits_since = time;
  thread.written_length = 0;
  thread.was_seen_by_look = false;
}

void Waits::begin(uint32_t tid, Timestamp time, Stack stack) {
  threads_[tid] = {.waits_since = time, .stack = std::move(stack), .was_seen_by_look = true};
}

void Waits::end(uint32_t tid, Timestamp time) {
  if (const auto known = threads_.find(tid); known != threads_.end()) end(tid, known->second, time);
}

void Waits::end(uint32_t tid, Thread& thread, Timestamp time) {
  // No stack from before it ran again can be that of its next wait.
  while (!thread.offers.empty() && thread.offers.front().time <= time) thread.offers.pop_front();
  if (!thread.waits_since || time < *thread.waits_since) return;
  const Timestamp since = *std::exchange(thread.waits_since, {});
  if (!thread.stack) {
    if (time - since >= kLong) writer_.add_lost(1);
  } else if (thread.was_seen_by_look || time - since >= kShortest) {
    writer_.add_wait(tid, since, time, thread.best_stack(time));
  }
}

void Waits::end_all(Timestamp time) {
  for (auto& [tid, thread] : threads_) end(tid, thread, time);
  threads_.clear();
}

void Waits::forget(uint32_t tid, Timestamp time) {
  end(tid, time);
  threads_.erase(tid);
}

bool Waits::lacks_stack(uint32_t tid) const {
  const auto known = threads_.find(tid);
  return known == threads_.end() || (known->second.waits_since && !known->second.stack);
}

void Waits::write_unended(Timestamp time) {
  for (auto& [tid, thread] : threads_) {
    if (!thread.waits_since || !thread.stack) continue;
    const Duration length = time - *thread.waits_since;
    if (length < std::max(kShortest, 2 * thread.written_length)) continue;
    thread.written_length = length;
    writer_.add_wait(tid, *thread.waits_since, time, thread.best_stack(time));
  }
}

}  // namespace weft::stacks
