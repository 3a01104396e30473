#include "import/tiovx/buffer_waits.h"

#include <algorithm>
#include <optional>

namespace weft::tiovx {
namespace {

/// For one core to wake a node on another.
constexpr Duration kLongestReaction = 500 * kMicrosecond;

struct Finish {
  Timestamp ts;
  int64_t frame = 0;
  size_t node = 0;
  TaskId task;
};

class BufferWaits {
 public:
  BufferWaits(std::span<const GraphRun> frames, const Precedence& precedence)
      : frames_(frames),
        precedence_(precedence),
        finishes_(precedence.size()),
        greatest_leads_(precedence.size(), std::vector<int64_t>(precedence.size())) {
    for (int64_t frame = 0; frame < std::ssize(frames); ++frame) {
      for (const auto& [node, span, task] : frames[frame].runs) {
        if (!span->incomplete) finishes_[node].push_back({span->end, frame, node, task});
      }
    }
    for (std::vector<Finish>& of_node : finishes_)
      std::ranges::stable_sort(of_node, {}, &Finish::ts);
  }

  std::vector<TaskDep> infer() {
    std::vector<Suspect> suspects;
    for (int64_t frame = 0; frame < std::ssize(frames_); ++frame) {
      for (const NodeRun& run : frames_[frame].runs) {
        const std::optional<Finish> release = follow_readers(run, frame);
        if (release && release->frame < frame && has_woken(*release, run, frame)) {
          suspects.push_back({&run, frame, *release});
        }
      }
    }
    std::vector<TaskDep> waits;
    for (const auto& [run, frame, release] : suspects) {
      if (frame - release.frame > greatest_leads_[run->node][release.node]) {
        waits.push_back({run->task, release.task});
      }
    }
    return waits;
  }

 private:
  struct Suspect {
    const NodeRun* run = nullptr;
    int64_t frame = 0;
    Finish release;
  };

  auto first_unfinished(size_t node, Timestamp ts) const {
    return std::ranges::upper_bound(finishes_[node], ts, {}, &Finish::ts);
  }

  /// Notes how far `run` is ahead of each later node, and returns the last of their runs to end.
  std::optional<Finish> follow_readers(const NodeRun& run, int64_t frame) {
    std::optional<Finish> last;
    for (size_t reader = 0; reader < precedence_.size(); ++reader) {
      if (!precedence_[reader][run.node]) continue;
      const auto next = first_unfinished(reader, run.span->ts);
      int64_t& lead = greatest_leads_[run.node][reader];
      if (next != finishes_[reader].end()) lead = std::max(lead, frame - next->frame);
      if (next != finishes_[reader].begin() && (!last || next[-1].ts > last->ts)) last = next[-1];
    }
    return last;
  }

  /// When the frame had begun, its earlier nodes were done, and so was the node's own last run.
  Timestamp ready_time(const NodeRun& run, int64_t frame) const {
    Timestamp ready = frames_[frame].ts;
    for (size_t node = 0; node < precedence_.size(); ++node) {
      if (node != run.node && !precedence_[run.node][node]) continue;
      // A node finishes frames in order.
      const std::span done(finishes_[node].begin(), first_unfinished(node, run.span->ts));
      const auto beyond = std::ranges::upper_bound(done, frame, {}, &Finish::frame);
      if (beyond != done.begin()) ready = std::max(ready, beyond[-1].ts);
    }
    return ready;
  }

  bool has_woken(const Finish& release, const NodeRun& run, int64_t frame) const {
    const Duration reaction = run.span->ts - release.ts;
    return reaction <= kLongestReaction && release.ts - ready_time(run, frame) > reaction;
  }

  std::span<const GraphRun> frames_;
  const Precedence& precedence_;
  std::vector<std::vector<Finish>> finishes_;  // by node, in order of time
  /// By node and reader: the most frames that the node was ahead of an unfinished run, as it began.
  std::vector<std::vector<int64_t>> greatest_leads_;
};

}  // namespace

std::vector<TaskDep> infer_buffer_waits(std::span<const GraphRun> frames,
                                        const Precedence& precedence) {
  return BufferWaits(frames, precedence).infer();
}

}  // namespace weft::tiovx
