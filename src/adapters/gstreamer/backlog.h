// The buffers that have gone into an element and not come out. GStreamer does not say which input
// an output was made from, so that is told from their memory, timestamps and order.
#pragma once

#include <deque>

#include "adapters/gstreamer/parcel.h"

namespace weft::gstreamer {

/// How an element's outputs follow from its inputs.
enum class Flow : uint8_t {
  /// In the order of time; it may split, join or mix them.
  kInOrder,
  /// They are the inputs themselves.
  kQueued,
  /// One for one, in another order, as from a video codec.
  kReordered,
  /// They are some of the inputs, with new timestamps.
  kPicked,
  /// Inputs from several pads, one after another.
  kInterleaved,
};

struct Input : Parcel {
  Ns since = 0;
  /// Counts the inputs of its pad, from 1.
  uint64_t number = 0;
  /// How many of them were there as it came.
  size_t ahead = 0;
  /// The call that brought it has yet to return.
  bool is_entering = true;
  bool came_in_pause = false;
  int times_overtaken = 0;
};

class Backlog {
 public:
  /// An element that keeps more than this of one pad's inputs is taken to swallow them.
  static constexpr size_t kMostKept = 512;
  /// A queue holds as many as the user likes.
  static constexpr size_t kMostQueued = 1 << 16;
  /// H.264 and H.265 hold a picture back for at most 16 others.
  static constexpr int kMostOvertakings = 32;

  /// What one pad has brought, the oldest first.
  struct Inlet {
    const void* pad = nullptr;
    std::deque<Input> inputs;
    uint64_t count = 0;
    /// How many of a queue's buffers are older than `inputs`, and have no record any more.
    size_t forgotten = 0;
    /// Nothing has come of this pad's inputs for long.
    bool is_swallowed = false;
    /// The last had to wait for room.
    bool has_waited = false;
  };

  struct Taken {
    std::vector<Input> sources;
    /// Inputs that will not come out any more, since later ones have.
    std::vector<Input> skipped;
    /// How much of the stream went in after the oldest source.
    Ns lag = 0;
    /// The output is a buffer whose record was given up.
    bool is_forgotten = false;
  };

  explicit Backlog(Flow flow) : flow_(flow) {}

  void add(const void* pad, Input input);
  /// Moves to `taken` the inputs that `output` is known to be made from.
  void take_matching(const Marks& output, Taken& taken);
  /// The same for an output that matches none: the likeliest, if there is only one pad.
  void take_likeliest(const Marks& output, Taken& taken);

  Inlet& inlet(const void* pad);
  std::span<Inlet> inlets() { return inlets_; }
  void forget(const void* pad);
  /// Those that are in, not still entering.
  size_t level() const;

 private:
  template <class Test>
  bool take_oldest(Test test, Taken& taken);
  bool take_next_in_queue(const Marks& output, Taken& taken);
  bool take_newest_with_data_of(const Marks& output, Taken& taken);
  bool take_by_timestamp(const Marks& output, Taken& taken);
  bool take_earlier(const Marks& output, Taken& taken);
  void take(Inlet& inlet, size_t index, Taken& taken);

  Flow flow_;
  std::vector<Inlet> inlets_;
};

}  // namespace weft::gstreamer
