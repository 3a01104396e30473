// What the adapter knows of a buffer. It adds nothing to the buffer, and holds no reference to it.
#pragma once

#include <algorithm>
#include <span>

#include "adapters/gstreamer/frame.h"

namespace weft::gstreamer {

/// How a buffer is recognised. The addresses are only compared, since they may be stale.
struct Marks {
  /// The buffer, or the list in which it travels.
  const void* item = nullptr;
  const void* buffer = nullptr;
  /// Its first, which a copy shares.
  const void* memory = nullptr;
  Ns pts = kNoTime;
  Ns running_time = kNoTime;
  Ns duration = 0;
  /// It only describes the stream, so it is no frame.
  bool is_header = false;

  bool has_data_of(const Marks& other) const {
    return memory != nullptr ? memory == other.memory : buffer == other.buffer;
  }
  bool is_same_as(const Marks& other) const { return pts == other.pts && has_data_of(other); }
};

/// How long a live frame may take to reach a sink that does not wait for the clock: a period for
/// each thread that works on it, and the time for which elements keep it by design.
struct Allowance {
  /// 0 if the frame is not live.
  Ns period = 0;
  Ns kept = 0;
  int threads = 0;
  bool has_counted_thread = false;

  Ns due(const Frame& frame) const {
    return period == 0 ? 0 : frame.begin() + kept + period * std::max(threads, 1);
  }
  void count_thread() {
    if (!has_counted_thread) ++threads;
    has_counted_thread = true;
  }
  void widen_to(const Allowance& other) {
    period = std::max(period, other.period);
    kept = std::max(kept, other.kept);
    threads = std::max(threads, other.threads);
    has_counted_thread = has_counted_thread || other.has_counted_thread;
  }
};

using FrameList = std::vector<std::shared_ptr<Frame>>;

/// The frames that a buffer carries: mostly one, but more after a mixer or a muxer.
struct Cargo {
  /// More would cost each later element too much. The oldest then end where they were last seen.
  static constexpr size_t kMostFrames = 256;

  /// Null for none. Most buffers pass on the list that they were given.
  std::shared_ptr<const FrameList> list;
  Allowance allowance;

  explicit operator bool() const { return list != nullptr; }
  std::span<const std::shared_ptr<Frame>> frames() const {
    if (!list) return {};
    return *list;
  }

  void add(const Cargo& other) {
    allowance.widen_to(other.allowance);
    if (!list) list = other.list;
    if (!other.list || other.list == list) return;
    FrameList all = *list;
    all.reserve(all.size() + other.list->size());
    for (const auto& frame : *other.list) {
      if (std::ranges::count(*list, frame) == 0) all.push_back(frame);
    }
    if (all.size() > kMostFrames) all.erase(all.begin(), all.end() - kMostFrames);
    list = std::make_shared<const FrameList>(std::move(all));
  }
};

struct Parcel {
  Marks marks;
  Cargo cargo;
};

}  // namespace weft::gstreamer
