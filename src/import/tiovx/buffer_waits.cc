#include "import/tiovx/buffer_waits.h"

#include <algorithm>
#include <optional>

namespace weft::tiovx {
namespace {

/// A shorter wait may be the time that a message takes.
constexpr Duration kLeastWait = 50 * kMicrosecond;

struct Finish {
  Timestamp ts;
  int64_t frame = 0;
  const NodeRun* run = nullptr;
};

/// What the frames show of a node and a later one, which may read its output.
struct Pair {
  bool is_direct = false;
  /// The most frames that the writer was ahead of an unfinished run of the reader, as it began.
  int64_t greatest_lead = 0;
  /// The most frames by which a run of the reader was behind the writer's run that it set going.
  int64_t longest_release = 0;

  /// A writer that waits for a frame N back, and is never that far ahead, has N buffers.
  int64_t buffers() const { return longest_release > greatest_lead ? longest_release : 0; }
};

class BufferWaits {
 public:
  BufferWaits(std::span<const GraphRun> frames, const Precedence& precedence)
      : frames_(frames),
        precedence_(precedence),
        finishes_(precedence.size()),
        pairs_(precedence.size(), std::vector<Pair>(precedence.size())) {
    for (int64_t frame = 0; frame < std::ssize(frames); ++frame) {
      for (const NodeRun& run : frames[frame].runs) {
        if (!run.span->incomplete) finishes_[run.node].push_back({run.span->end, frame, &run});
      }
    }
    for (size_t node = 0; node < precedence.size(); ++node) {
      std::ranges::stable_sort(finishes_[node], {}, &Finish::ts);
      for (const size_t input : direct_inputs(node, precedence))
        pairs_[input][node].is_direct = true;
    }
  }

  std::vector<TaskDep> infer() {
    for (int64_t frame = 0; frame < std::ssize(frames_); ++frame) {
      for (const NodeRun& run : frames_[frame].runs) {
        const std::optional<Finish> release = follow_readers(run, frame);
        if (!release || !has_woken(*release, run, frame)) continue;
        int64_t& longest = pairs_[run.node][release->run->node].longest_release;
        longest = std::max(longest, frame - release->frame);
      }
    }
    std::vector<TaskDep> waits;
    for (size_t writer = 0; writer < pairs_.size(); ++writer) {
      const int64_t most = std::ranges::max(pairs_[writer], {}, &Pair::buffers).buffers();
      for (size_t reader = 0; reader < pairs_.size(); ++reader) {
        // A reader that never kept the writer waiting is taken to read the same buffers.
        const Pair& pair = pairs_[writer][reader];
        if (pair.buffers() != 0) {
          link(writer, reader, pair.buffers(), waits);
        } else if (pair.is_direct && pair.greatest_lead < most) {
          link(writer, reader, most, waits);
        }
      }
    }
    return waits;
  }

 private:
  auto first_unfinished(size_t node, Timestamp ts) const {
    return std::ranges::upper_bound(finishes_[node], ts, {}, &Finish::ts);
  }

  /// Notes how far `run` is ahead of each later node, and returns the last of their runs to end.
  std::optional<Finish> follow_readers(const NodeRun& run, int64_t frame) {
    std::optional<Finish> last;
    for (size_t reader = 0; reader < precedence_.size(); ++reader) {
      if (!precedence_[reader][run.node]) continue;
      const auto next = first_unfinished(reader, run.span->ts);
      int64_t& lead = pairs_[run.node][reader].greatest_lead;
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

  /// Whether the target turned a node away, stood idle while `run` had all else that it needed, and
  /// started it as `release` ended.
  bool has_woken(const Finish& release, const NodeRun& run, int64_t frame) const {
    if (run.target == nullptr) return false;
    const auto refusal = std::ranges::lower_bound(run.target->refusals, frames_[frame].ts);
    if (refusal == run.target->refusals.end() || *refusal >= release.ts) return false;

    Timestamp idle_until = release.ts;
    const Span* ahead = last_begun(run.target->runs, run.span->ts - 1);
    if (ahead != nullptr && ahead->record == release.run->span->record) {
      // The reader shares the target. Its end would free that for any node, so it must be direct.
      if (!pairs_[run.node][release.run->node].is_direct) return false;
      idle_until = ahead->ts;
      ahead = last_begun(run.target->runs, ahead->ts - 1);
    }
    const Duration idle = idle_until - std::max(ready_time(run, frame),
                                                ahead != nullptr ? ahead->end : kMinTimestamp);
    const Duration reaction = run.span->ts - release.ts;
    return reaction <= kLongestReaction &&
           idle > std::min(kLongestReaction, kLeastWait + 10 * reaction);
  }

  void link(size_t writer, size_t reader, int64_t buffers, std::vector<TaskDep>& waits) const {
    const std::vector<Finish>& reads = finishes_[reader];
    for (const Finish& write : finishes_[writer]) {
      const auto read = std::ranges::lower_bound(reads, write.frame - buffers, {}, &Finish::frame);
      if (read != reads.end() && read->frame == write.frame - buffers &&
          read->ts <= write.run->span->ts) {
        waits.push_back({write.run->task, read->run->task});
      }
    }
  }

  std::span<const GraphRun> frames_;
  const Precedence& precedence_;
  std::vector<std::vector<Finish>> finishes_;  // by node, in order of time
  std::vector<std::vector<Pair>> pairs_;       // by writer, and then by reader
};

}  // namespace

std::vector<TaskDep> infer_buffer_waits(std::span<const GraphRun> frames,
                                        const Precedence& precedence) {
  return BufferWaits(frames, precedence).infer();
}

}  // namespace weft::tiovx
