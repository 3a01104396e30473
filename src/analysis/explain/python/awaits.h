// The time between two stretches of a coroutine. Nothing records when it could have gone on. But an
// event loop sleeps only while no coroutine can, and takes only a few rounds to resume one that
// can. So what the loop did in those rounds, and after its last sleep, was in the way. Before that,
// the coroutine was waiting for something.
#pragma once

#include <vector>

#include "analysis/explain/graph/edge.h"
#include "analysis/explain/path/trail.h"

namespace weft::explain {

/// Whether the hand-over resumes a coroutine, after its last stretch or a job that it gave away.
bool is_await(const Index& index, const Edge& hand_over);

struct AwaitPart {
  enum class Kind : uint8_t {
    kLoopBusy,     // the thread did other work
    kOtherThread,  // `wake_up` leads to the thread that the coroutine waited for
    kUnseen,       // it waited for a timer, or for something that is not in the trace
    kUnknown       // the loop was busy, and nothing tells whether that held the coroutine up
  };

  Timestamp from;
  Kind kind{};
  Edge wake_up;
};

/// They cover the time of such a hand-over, the latest first. Some may be empty.
std::vector<AwaitPart> divide_await(const Index& index, const Edge& hand_over);

/// Adds a step for a part that is unseen. Its culprit is the frame's stream.
void add_awaiting(Trail& trail, Timestamp from, const Edge& hand_over);

}  // namespace weft::explain
