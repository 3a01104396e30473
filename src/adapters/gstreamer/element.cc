#include "adapters/gstreamer/element.h"

#include <utility>

namespace weft::gstreamer {
namespace {

/// A pipeline that is on its way to PLAYING is paused for less than this.
constexpr Ns kLongPause = 100 * kMillisecond;
/// A queue with room takes a buffer in far less.
constexpr Ns kLeastWaitForRoom = kMillisecond;

}  // namespace

Element::Element(std::string name, Traits traits)
    : name_(std::move(name)), traits_(traits), backlog_(traits.flow) {}

std::shared_ptr<Stream> Element::stream_of(GstPad* pad, bool is_live) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Stream>& stream = streams_[pad];
  if (stream) return stream;
  const std::string pad_name = GST_OBJECT_NAME(pad) != nullptr ? GST_OBJECT_NAME(pad) : "src";
  stream = std::make_shared<Stream>(pad_name == "src" ? name_ : name_ + "." + pad_name, is_live);
  return stream;
}

void Element::receive(const void* pad, std::span<const Parcel> parcels, Ns now) {
  const std::lock_guard lock(mutex_);
  for (const Parcel& parcel : parcels) {
    if (parcel.cargo) has_had_frames_.store(true, std::memory_order_relaxed);
    if (!parcel.cargo && (traits_.role != Role::kQueue || traits_.may_spool)) continue;
    for (const auto& frame : parcel.cargo.frames()) frame->see(now);
    Input input{parcel, now};
    input.came_in_pause = !is_playing();
    backlog_.add(pad, std::move(input));
    last_received_ = now;
  }
}

void Element::end_call(const void* pad, const Settings& settings, const Return& how) {
  const std::lock_guard lock(mutex_);
  Backlog::Inlet& inlet = backlog_.inlet(pad);
  if (traits_.role == Role::kQueue && how.is_ok) check_for_wait(inlet, how.time);
  settle(inlet, settings, how);
  const bool overflows = traits_.role == Role::kAppSink && settings.most_buffers != 0 &&
                         settings.leak == Settings::Leak::kOldest;
  while (overflows && inlet.inputs.size() > settings.most_buffers) {
    drop(inlet.inputs.front().cargo, "full");
    inlet.inputs.pop_front();
  }
  most_buffers_ = settings.most_buffers;
  count_level();
}

/// A full queue takes a buffer just as one leaves. A thread that is only preempted in the call
/// finds it emptier afterwards, or does not do so twice in a row.
void Element::check_for_wait(Backlog::Inlet& inlet, Ns now) {
  const Input* input = inlet.inputs.empty() ? nullptr : &inlet.inputs.back();
  const bool has_waited = input != nullptr && input->is_entering && !input->came_in_pause &&
                          now - input->since > kLeastWaitForRoom && input->ahead != 0 &&
                          inlet.inputs.size() <= input->ahead + 1 &&
                          inlet.inputs.size() + 1 >= input->ahead;
  if (!std::exchange(inlet.has_waited, has_waited) || !has_waited) return;
  for (const auto& frame : input->cargo.frames()) frame->notice_full(name());
}

/// Decides what has become of the call's buffers that have not come out.
void Element::settle(Backlog::Inlet& inlet, const Settings& settings, const Return& how) {
  const bool has_leaked = how.has_let_go && settings.leak == Settings::Leak::kNewest;
  const bool keeps_any = traits_.role == Role::kOther || traits_.role == Role::kQueue ||
                         (traits_.role == Role::kAppSink && settings.lends_buffers);
  for (size_t index = inlet.inputs.size(); index-- > 0;) {
    Input& input = inlet.inputs[index];
    if (!input.is_entering) break;
    input.is_entering = false;
    const bool is_clipped = traits_.is_sink() && input.marks.pts != kNoTime &&
                            input.marks.running_time == kNoTime && settings.most_buffers != 0;
    if (how.is_ok && has_leaked) {
      drop(input.cargo, "full");
    } else if (how.is_ok && traits_.role == Role::kGate) {
      leave_out(input.cargo);
    } else if (how.is_ok && keeps_any && !is_clipped && !inlet.is_swallowed) {
      continue;
    }
    inlet.inputs.erase(inlet.inputs.begin() + static_cast<ptrdiff_t>(index));
  }
}

Element::Output Element::send(const Marks& output, bool may_guess, Ns now) {
  const std::lock_guard lock(mutex_);
  backlog_.take_matching(output, taken_);
  if (taken_.sources.empty() && may_guess) backlog_.take_likeliest(output, taken_);

  Output sent;
  for (const Input& source : taken_.sources) {
    end_if_paused_long(source, now);
    sent.cargo.add(source.cargo);
    sent.ready = std::max(sent.ready, source.since);
  }
  // A muxer waits for later buffers, to learn how long this one lasts and which comes first.
  if (traits_.flow == Flow::kInterleaved) sent.ready = std::min(last_received_, now);
  for (const Input& skipped : taken_.skipped) {
    if (traits_.flow == Flow::kPicked) leave_out(skipped.cargo);
  }
  if (Allowance& allowance = sent.cargo.allowance; traits_.role == Role::kOther && sent.cargo) {
    // A frame waits for those of the other pads, and for the later ones that the element looks at.
    if (backlog_.inlets().size() > 1) {
      widest_.widen_to(allowance);
      allowance.widen_to(widest_);
    }
    longest_lag_ = std::max(longest_lag_, taken_.lag);
    allowance.kept += longest_lag_;
  }
  taken_.sources.clear();
  taken_.skipped.clear();
  taken_.lag = 0;
  taken_.is_forgotten = false;
  count_level();
  return sent;
}

void Element::notice_release(const void* pad, const void* item) {
  const std::lock_guard lock(mutex_);
  std::deque<Input>& inputs = backlog_.inlet(pad).inputs;
  // The queue's own thread may have taken the oldest, and not have pushed it yet.
  const auto is_released = [&](const Input& in) {
    return in.marks.item == item && !in.is_entering;
  };
  const auto searched =
      inputs.begin() + static_cast<ptrdiff_t>(std::min(inputs.size(), Backlog::kMostKept));
  auto input = std::find_if(inputs.begin(), searched, is_released);
  if (input == searched) return;
  // A list goes as a whole, but the same buffer may be queued several times.
  for (bool is_list = true; is_list && input != inputs.end() && is_released(*input);) {
    is_list = input->marks.buffer != item;
    drop(input->cargo, "full");
    input = inputs.erase(input);
  }
}

void Element::drop_late(Ns pts) {
  const std::lock_guard lock(mutex_);
  // What a mixer reports is of its output.
  if (pts == kNoTime || backlog_.inlets().size() != 1) return;
  std::deque<Input>& inputs = backlog_.inlets().front().inputs;
  const auto late = std::ranges::find(inputs, pts, [](const Input& in) { return in.marks.pts; });
  if (late == inputs.end()) return;
  drop(late->cargo, "late");
  inputs.erase(late);
}

void Element::drop(const Cargo& cargo, const char* reason) const {
  for (const auto& frame : cargo.frames()) frame->drop(name(), reason);
}

void Element::leave_out(const Cargo& cargo) const {
  for (const auto& frame : cargo.frames()) frame->leave_out(name());
}

void Element::flush(const void* pad) {
  const std::lock_guard lock(mutex_);
  backlog_.inlet(pad).inputs.clear();
  count_level();
}

void Element::remove_pad(const void* pad) {
  const std::lock_guard lock(mutex_);
  streams_.erase(pad);
  backlog_.forget(pad);
  count_level();
}

void Element::drain() {
  const std::lock_guard lock(mutex_);
  // The other queues of a multiqueue go on.
  if (traits_.role == Role::kQueue && backlog_.inlets().size() > 1) return;
  for (Backlog::Inlet& inlet : backlog_.inlets()) inlet.inputs.clear();
  count_level();
}

void Element::change_state(GstState from, GstState to, Ns now) {
  const std::lock_guard lock(mutex_);
  if (to != GST_STATE_PLAYING || !is_playing()) playing_since_ = to == GST_STATE_PLAYING ? now : 0;
  if (to >= from) return;
  if (to <= GST_STATE_READY) streams_.clear();
  // A pause is no delay, so the frames that are under way end here.
  for (Backlog::Inlet& inlet : backlog_.inlets()) {
    for (const Input& input : inlet.inputs) {
      const bool is_here = input.is_entering || traits_.role == Role::kQueue;
      for (const auto& frame : input.cargo.frames()) {
        if (is_here && from == GST_STATE_PLAYING) frame->see(now);
        frame->end();
      }
    }
    if (to <= GST_STATE_READY) inlet.inputs.clear();
  }
  count_level();
}

void Element::end_if_paused_long(const Input& input, Ns now) const {
  const Ns playing_since = playing_since_;
  if (!input.came_in_pause || (playing_since != 0 ? playing_since : now) - input.since < kLongPause)
    return;
  for (const auto& frame : input.cargo.frames()) frame->end();
}

std::optional<Parcel> Element::hand_out(const void* buffer, Ns now) {
  const std::lock_guard lock(mutex_);
  for (Backlog::Inlet& inlet : backlog_.inlets()) {
    const auto pulled =
        std::ranges::find(inlet.inputs, buffer, [](const Input& in) { return in.marks.buffer; });
    if (pulled == inlet.inputs.end()) continue;
    end_if_paused_long(*pulled, now);
    Parcel parcel = std::move(*pulled);
    inlet.inputs.erase(inlet.inputs.begin(), pulled + 1);
    count_level();
    return parcel;
  }
  return std::nullopt;
}

void Element::count_level() {
  if (traits_.flow != Flow::kQueued) return;
  // A queue has room a moment before its own thread is seen to push.
  const size_t level = std::min(backlog_.level(), most_buffers_ != 0 ? most_buffers_ : SIZE_MAX);
  if (level != level_) weft_counter(kCategory, name(), static_cast<int64_t>(level));
  level_ = level;
}

}  // namespace weft::gstreamer
