// The sentences about one stream, which the text and the HTML report share. Each is one line.
#pragma once

#include <string>

#include "analysis/explain/explanation.h"

namespace weft::explain {

/// "+13.3 ms"
std::string format_excess(Duration excess);

/// What stands for frames in a trace that has none; else empty.
std::string describe_unit(const Index& index);

class StreamWords {
 public:
  StreamWords(const Explanation& explanation, const Stream& stream)
      : explanation_(explanation),
        stream_(stream),
        trace_(explanation.index().trace),
        units_(explanation.index().units) {}

  /// "camera: 600 frames, typical 8.10 ms, 3 missed the 16.0 ms deadline"
  std::string heading() const;

  /// The frame that stands for them all.
  const SlowFrame& lead_of(const Pattern& pattern) const;
  /// "Frame 412 took 21.4 ms (+13.3 ms), and made frame 413 late: logrotate held CPU 1."
  std::string finding(const Pattern& pattern) const;
  /// "It repeats: 3 times, at frames ..."; empty if it does not.
  std::string repeats(const Pattern& pattern) const;

  /// "Frame 412 took 21.4 ms (+13.3 ms)"
  std::string took(const SlowFrame& frame) const;
  /// The frame need not be late.
  std::string finding(const SlowFrame& frame) const;
  bool stands_out(const SlowFrame& frame) const;
  /// " (in frame 411)", for a cause that was inherited.
  std::string origin_note(const SlowFrame& frame, const Cause& cause) const;
  /// Whether the cause was still at work in this frame, long after its origin.
  bool has_lasted(const SlowFrame& frame, const Cause& cause) const;

  // Only for a stream that has typical misses.
  std::string typical_misses() const;
  const SlowFrame& most_typical_miss() const;

 private:
  int64_t number_of(size_t position) const;
  /// It claims no cause that accounts for less than a third.
  std::string verdict(const SlowFrame& frame) const;
  /// A delay in many small parts may still be of one kind.
  std::string describe_spread(const SlowFrame& frame) const;
  std::string describe_others(const Incident& incident) const;

  const Explanation& explanation_;
  const Stream& stream_;
  const Trace& trace_;
  const Units& units_;
};

}  // namespace weft::explain
