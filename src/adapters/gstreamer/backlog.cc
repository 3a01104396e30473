#include "adapters/gstreamer/backlog.h"

#include <ranges>

namespace weft::gstreamer {
namespace {

/// Whether an input that starts at `start` is a part of an output that starts at `output_start`, or
/// of an earlier one. An overlap of less than half is only rounding.
bool starts_within(Ns start, const Marks& input, Ns output_start, const Marks& output) {
  return start <= output_start ||
         start + std::min(input.duration, output.duration) / 2 < output_start + output.duration;
}

}  // namespace

Backlog::Inlet& Backlog::inlet(const void* pad) {
  const auto found = std::ranges::find(inlets_, pad, &Inlet::pad);
  return found != inlets_.end() ? *found : inlets_.emplace_back(Inlet{.pad = pad});
}

void Backlog::forget(const void* pad) {
  std::erase_if(inlets_, [pad](const Inlet& inlet) { return inlet.pad == pad; });
}

size_t Backlog::level() const {
  size_t level = 0;
  for (const Inlet& inlet : inlets_) {
    const auto newest_first = std::views::reverse(inlet.inputs);
    level += newest_first.end() - std::ranges::find(newest_first, false, &Input::is_entering);
  }
  return level;
}

void Backlog::add(const void* pad, Input input) {
  Inlet& into = inlet(pad);
  if (flow_ == Flow::kQueued) {
    if (into.inputs.size() == kMostQueued) {
      into.inputs.pop_front();
      ++into.forgotten;
    }
  } else if (into.inputs.size() == kMostKept) {
    into.inputs.clear();
    into.is_swallowed = true;
  }
  input.number = ++into.count;
  input.ahead = into.inputs.size();
  into.inputs.push_back(std::move(input));
}

void Backlog::take(Inlet& inlet, size_t index, Taken& taken) {
  const auto source = inlet.inputs.begin() + static_cast<ptrdiff_t>(index);
  const auto later = static_cast<Ns>(inlet.count - source->number);
  taken.lag = std::max(taken.lag, later * source->marks.duration);
  taken.sources.push_back(std::move(*source));
  inlet.inputs.erase(source);
  inlet.is_swallowed = false;
  inlet.forgotten = 0;

  const int patience = flow_ == Flow::kReordered ? kMostOvertakings : 0;
  for (size_t i = 0; i < index; ++i) ++inlet.inputs[i].times_overtaken;
  while (!inlet.inputs.empty() && inlet.inputs.front().times_overtaken > patience) {
    taken.skipped.push_back(std::move(inlet.inputs.front()));
    inlet.inputs.pop_front();
  }
}

template <class Test>
bool Backlog::take_oldest(Test test, Taken& taken) {
  // Across the pads, since it is mostly the first of one of them.
  for (size_t index = 0, pads_left = 1; pads_left != 0; ++index) {
    pads_left = 0;
    for (Inlet& inlet : inlets_) {
      if (index >= inlet.inputs.size()) continue;
      ++pads_left;
      if (!test(inlet.inputs[index].marks)) continue;
      take(inlet, index, taken);
      return true;
    }
  }
  return false;
}

/// A queue gives out its oldest buffer, so one without a record needs no search.
bool Backlog::take_next_in_queue(const Marks& output, Taken& taken) {
  for (Inlet& inlet : inlets_) {
    if (inlet.inputs.empty() || !output.is_same_as(inlet.inputs.front().marks)) continue;
    take(inlet, 0, taken);
    return true;
  }
  const auto overfull =
      std::ranges::find_if(inlets_, [](const Inlet& inlet) { return inlet.forgotten != 0; });
  taken.is_forgotten = overfull != inlets_.end();
  if (taken.is_forgotten) --overfull->forgotten;
  return taken.is_forgotten;
}

/// The newest, since a pool lends the same memory again once an element has let go of it.
bool Backlog::take_newest_with_data_of(const Marks& output, Taken& taken) {
  for (Inlet& inlet : inlets_) {
    for (size_t index = inlet.inputs.size(); index-- > 0;) {
      if (!output.has_data_of(inlet.inputs[index].marks)) continue;
      take(inlet, index, taken);
      return true;
    }
  }
  return false;
}

/// An encoder may shift timestamps and segment together, which leaves the running time as it was.
bool Backlog::take_by_timestamp(const Marks& output, Taken& taken) {
  for (const auto time : {&Marks::pts, &Marks::running_time}) {
    const Ns start = output.*time;
    const auto is_first = [&](const Marks& input) { return input.*time == start; };
    if (start == kNoTime || !take_oldest(is_first, taken)) continue;
    const auto is_further = [&](const Marks& input) {
      return input.*time >= start && starts_within(input.*time, input, start, output);
    };
    while (flow_ == Flow::kInOrder && take_oldest(is_further, taken)) {
    }
    return true;
  }
  return false;
}

bool Backlog::take_earlier(const Marks& output, Taken& taken) {
  const auto is_earlier = [&](const Marks& input) {
    return input.running_time != kNoTime &&
           starts_within(input.running_time, input, output.running_time, output);
  };
  while (output.running_time != kNoTime && take_oldest(is_earlier, taken)) {
  }
  return !taken.sources.empty();
}

void Backlog::take_matching(const Marks& output, Taken& taken) {
  if (flow_ == Flow::kQueued && take_next_in_queue(output, taken)) return;
  const bool mixes = flow_ == Flow::kInOrder && inlets_.size() > 1;
  if (take_oldest([&](const Marks& input) { return output.is_same_as(input); }, taken)) return;
  if (mixes && take_earlier(output, taken)) return;
  if (flow_ != Flow::kPicked && take_by_timestamp(output, taken)) return;
  if (flow_ != Flow::kReordered && take_newest_with_data_of(output, taken)) return;
  if (flow_ == Flow::kInOrder || flow_ == Flow::kInterleaved) take_earlier(output, taken);
}

void Backlog::take_likeliest(const Marks& output, Taken& taken) {
  if (taken.is_forgotten || inlets_.size() != 1 || inlets_.front().inputs.empty()) return;
  Inlet& only = inlets_.front();
  const bool is_header = output.pts == kNoTime && only.inputs.front().marks.pts != kNoTime;
  if (flow_ == Flow::kQueued || (flow_ == Flow::kReordered && !is_header)) take(only, 0, taken);
  while (flow_ == Flow::kInOrder && !only.inputs.empty()) take(only, 0, taken);
}

}  // namespace weft::gstreamer
