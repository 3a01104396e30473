// The figures of `weft diff`. docs/diff.md defines each, and gives the method.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/diff/versions.h"
#include "trace/trace.h"

namespace weft::diff {

/// A value and its confidence interval.
struct Estimate {
  double value = 0;
  double low = 0;
  double high = 0;

  bool excludes_zero() const { return low > 0 || high < 0; }
};

/// What was timed. Operators come first, then what holds them, then waits.
enum class Measure : uint8_t {
  kSelf,
  kExecution,
  kSliceTotal,
  kTaskTotal,
  kFrame,
  kFrameTail,
  kQueue,
  kCompletion,
  kRunnable,
  kBlocked,
  kFrameRunnable,
};

constexpr bool is_operator(Measure measure) { return measure <= Measure::kExecution; }
constexpr bool is_wait(Measure measure) { return measure >= Measure::kQueue; }

enum class Verdict : uint8_t {
  kSame,  // no change that the runs can show
  kSlower,
  kFaster,
  kSlowerOrMachine,  // it took longer, by no more than the machine could cause
  kFasterOrMachine,
  kAppeared,
  kVanished,
  kTooFew,
};

/// What told the machine's share of a change from the program's.
enum class Basis : uint8_t {
  kNone,       // nothing could
  kClock,      // it lasts a set time, whatever the machine's speed
  kTwins,      // the operators that rise and fall with it
  kOperators,  // the other operators at large
};

// As the JSON shows them.
std::string_view name_of(Measure measure);
std::string_view name_of(Verdict verdict);
std::string_view name_of(Basis basis);

/// One trace's side of a comparison.
struct Side {
  uint64_t count = 0;
  std::optional<double> per_frame;  // how many, in a frame of the stream
  MaybeInt time;                    // a frame's worth; outside frames, one instance's
};

struct Comparison {
  Measure measure{};
  std::string name;
  std::string category;
  std::optional<std::string> stream;  // none outside frames
  Side before;
  Side after;
  std::optional<Estimate> change_ns;
  std::optional<Estimate> change;  // as measured; 0.1 is 10% longer
  std::optional<Estimate> own;     // less the machine's share; none for a wait
  Basis basis{};
  Verdict verdict{};
  bool count_changed = false;
  bool takes_up_slack = false;  // it lies between frames, and grew as the work shrank
  bool regression = false;
  bool unclear = false;  // over the limit as measured, and yet no regression
};

struct FrameCounts {
  uint64_t frames = 0;
  uint64_t missed = 0;
  uint64_t dropped = 0;
};

struct StreamComparison {
  std::string name;
  FrameCounts before;
  FrameCounts after;
  std::optional<Estimate> late_change;  // in the share of frames that were missed or dropped
};

enum class Gate : uint8_t { kOff, kPassed, kUnclear, kRegression, kNothingCompared };
std::string_view name_of(Gate gate);

struct Diff {
  std::optional<double> fail_over;
  Gate gate{};
  /// Regressions first; then by measure, and the greatest change first.
  std::vector<Comparison> comparisons;
  std::vector<StreamComparison> streams;
  std::vector<VersionChange> versions;
  /// The median change of the operators that depend on the machine's speed, if there are three.
  std::optional<double> common_change;
  /// The change in the time between back-to-back events, which tells how busy the host was.
  std::optional<double> gauge_change;
  std::vector<std::string> warnings;
};

/// `fail_over` is a share: 0.05 for 5%. The result borrows nothing from the traces.
Diff compare(const Trace& old_trace, const Trace& new_trace, std::optional<double> fail_over = {});

}  // namespace weft::diff
