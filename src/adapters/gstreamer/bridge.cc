#include "adapters/gstreamer/bridge.h"

#include <ranges>

namespace weft::gstreamer {
namespace {

/// A frame stays open while it may yet be pushed. That is for longer once the program has done so.
constexpr Ns kFirstLoan = 200 * kMillisecond;
constexpr Ns kLongestLoan = 5000 * kMillisecond;
constexpr size_t kMostLoans = 256;

/// The program may take a period to pull a buffer, also after the sink has waited for the clock.
void deliver(const Parcel& parcel, Ns now) {
  for (const auto& frame : parcel.cargo.frames()) {
    Ns due = parcel.cargo.allowance.due(*frame);
    if (const Ns by_clock = frame->due_by_clock(); by_clock != 0)
      due = parcel.marks.duration != 0 ? std::max(due, by_clock + parcel.marks.duration) : 0;
    frame->arrive({now, due});
  }
}

}  // namespace

Bridge& Bridge::get() {
  // Never destroyed, since pipelines may run on while the program exits.
  static auto* const bridge = new Bridge;
  return *bridge;
}

void Bridge::add(const std::shared_ptr<Element>& element) {
  const std::lock_guard lock(mutex_);
  const Role role = element->traits().role;
  if (role == Role::kAppSink && std::ranges::count(sinks_, element) == 0) sinks_.push_back(element);
  if (role == Role::kAppSource && std::ranges::count(sources_, element.get()) == 0)
    sources_.push_back(element.get());
}

void Bridge::remove(const Element& element) {
  const std::lock_guard lock(mutex_);
  std::erase_if(sinks_, [&](const auto& sink) { return sink.get() == &element; });
  std::erase(sources_, &element);
  if (sources_.empty()) loans_.clear();
}

Cargo Bridge::notice_pull(const void* thread, const void* buffer, const Element* receiver) {
  const Ns now = now_ns();
  const bool is_in_sink = receiver != nullptr && receiver->traits().role == Role::kAppSink;
  const std::lock_guard lock(mutex_);
  // Behind a tee, several may have the buffer. It is taken from all, so none seems to drop it.
  std::optional<Parcel> pulled;
  for (const auto& sink : sinks_) {
    if (is_in_sink && sink.get() != receiver) continue;
    if (std::optional<Parcel> parcel = sink->hand_out(buffer, now)) pulled = std::move(parcel);
  }
  if (!pulled) return {};
  if (!is_in_sink) deliver(*pulled, now);
  lend(thread, *pulled, now);
  return is_in_sink ? Cargo() : pulled->cargo;
}

void Bridge::lend(const void* thread, const Parcel& parcel, Ns now) {
  const Ns term = last_claim_ != 0 && now - last_claim_ < kLongestLoan ? kLongestLoan : kFirstLoan;
  while (!loans_.empty() && (loans_.size() >= kMostLoans || now - loans_.front().since > term))
    loans_.pop_front();
  for (Loan& loan : loans_) {
    if (loan.thread == thread) loan.thread = nullptr;
  }
  const Frame& frame = *parcel.cargo.frames().back();
  const auto is_ahead = [&](const Element* source) { return !frame.has_passed_through(source); };
  if (std::ranges::any_of(sources_, is_ahead)) loans_.push_back({parcel, now, thread});
}

void Bridge::notice_buffer(const void* thread, const void* buffer) {
  const std::lock_guard lock(mutex_);
  for (Loan& loan : loans_) {
    if (loan.made == buffer) loan.made = nullptr;
    if (loan.thread == thread) loan.made = buffer;
  }
}

Cargo Bridge::claim(const Element& source, const Marks& marks) {
  const auto likeness = [&](const Loan& loan) {
    const Frame& frame = *loan.cargo.frames().back();
    const bool has_timestamp = marks.pts != kNoTime && marks.pts == loan.marks.pts;
    const bool is_made_from = loan.made == marks.buffer || marks.has_data_of(loan.marks);
    if (!(has_timestamp || is_made_from) || frame.has_passed_through(&source)) return 0;
    if (has_timestamp && is_made_from) return 4;
    // Two pipelines that the program feeds in turn have the same timestamps, and one thread.
    if (frame.has_passed_through_any()) return 0;
    return has_timestamp ? 3 : loan.made == marks.buffer ? 2 : 1;
  };
  const std::lock_guard lock(mutex_);
  const auto newest_first = std::views::reverse(loans_);
  const auto best = std::ranges::max_element(newest_first, {}, likeness);
  if (best == newest_first.end() || likeness(*best) == 0) return {};
  Cargo cargo = std::move(best->cargo);
  loans_.erase(std::prev(best.base()));
  last_claim_ = now_ns();
  for (const auto& frame : cargo.frames()) frame->pass_through(&source);
  // The program's own work.
  cargo.allowance.count_thread();
  return cargo;
}

}  // namespace weft::gstreamer
