// Cuts a thread's time into frames, each from when it was due to the loop's next sleep.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "base/rhythm/rhythm.h"

namespace weft::rhythm {

/// What a sleep is may show only in so many of those after it.
constexpr size_t kSleepsAhead = 16;

struct Frame {
  Timestamp due;
  /// When the thread first ran for it.
  Timestamp begin;
  Timestamp end;
  /// Its time on a CPU.
  Duration work = 0;
};

/// Whether the machine kept a thread asleep after its timer was due.
enum class Held : uint8_t { kUnknown, kYes, kNo };
using Witness = std::function<Held(const Sleep& sleep, Timestamp due)>;

class Cutter {
 public:
  explicit Cutter(const Rhythm& rhythm, Witness witness = {})
      : rhythm(rhythm), witness_(std::move(witness)) {}

  /// Takes the first of `sleeps`, and looks at the others. Returns the frame which that one ends.
  std::optional<Frame> take(std::span<const Sleep> sleeps);

  /// The frame that has begun, up to where the thread's last sleep did.
  const std::optional<Frame>& open_frame() const { return open_; }
  /// Whether the open frame had done a frame's work, with `more` that `take` has not seen.
  bool has_done_work(Duration more = 0) const;

  /// It follows a change of rate by itself, and its owner may put a better one here.
  Rhythm rhythm;

 private:
  using Sleeps = std::span<const Sleep>;

  enum class Role : uint8_t {
    kBeat,    // the loop's own sleep: it ends a frame, and its end begins the next
    kMidway,  // part of the frame
    kEvent,   // the loop's own sleep, cut short for work that is no frame
    kPause    // the loop has stopped, and must be found again
  };

  struct Verdict {
    Role role{};
    Timestamp due;
  };

  /// How a wake-up fits the schedule.
  struct Fit {
    bool is_on_time = false;
    /// It does not, but those after it do.
    bool is_exception = false;
  };

  Fit fit_of(Sleeps sleeps) const;
  Verdict judge(Sleeps sleeps, const Fit& fit);
  Verdict judge_early(Sleeps sleeps, const Fit& fit) const;
  Verdict judge_overdue(Sleeps sleeps, const Fit& fit, Timestamp due) const;
  Verdict judge_unseen(Sleeps sleeps, Timestamp due) const;
  Verdict judge_stray(const Sleep& sleep) const;

  bool begins_loop(Sleeps sleeps) const;
  bool adopt_new_rate(Sleeps sleeps);
  bool is_elsewhere(const Sleep& sleep) const;
  Held ask_witness(const Sleep& sleep, Timestamp due) const;
  Timestamp due_after(const Sleep& sleep, bool by_schedule) const;
  void move_schedule(const Sleep& sleep, const Fit& fit);

  Witness witness_;
  /// A moment at which a frame was due. The next are due whole periods later.
  std::optional<Timestamp> anchor_;
  std::optional<Frame> open_;
  /// The open frame is one only if an event keeps the thread busy until it is due.
  bool is_tentative_ = false;
  Timestamp open_tick_;
};

}  // namespace weft::rhythm
