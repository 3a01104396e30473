#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "trace/builder.h"
#include "trace/clock_fit.h"

namespace weft {

/// One clock of a recording: what its notes say, and then the fit.
class RecordedClock {
 public:
  explicit RecordedClock(uint64_t id);

  void describe(std::string name, CounterSpec spec);
  void add_sync(const ClockSync& sync) { syncs_.push_back(sync); }

  /// Without any sync, it guesses that the counter showed `ticks` at `about`.
  const ClockFit& fit(Ticks ticks, Timestamp about);
  /// The error that is reported holds for the readings given here.
  void note_use(Ticks ticks);
  /// The begin and duration of something that had ended when it was reported.
  std::pair<Timestamp, Duration> place(Ticks begin, Ticks end, Timestamp reported);

  bool may_err_by(Duration amount) const { return !error_ || *error_ >= amount; }
  const std::string& name() const { return name_; }
  Duration known_error() const { return error_.value_or(0); }
  /// An event has shown the error to be at least this.
  void admit_error(Duration amount) {
    if (!may_err_by(amount) && !exact_) error_ = amount;
  }

  /// Adds its row, if it was used.
  void report(TraceBuilder& builder) const;

 private:
  std::string name_;
  CounterSpec spec_;
  std::vector<ClockSync> syncs_;
  std::optional<ClockFit> fit_;
  bool exact_;
  bool guessed_ = false;
  std::optional<Duration> error_ = 0;
  bool used_ = false;
};

class Clocks {
 public:
  RecordedClock& operator[](uint64_t id) { return clocks_.try_emplace(id, id).first->second; }

  void report(TraceBuilder& builder) const {
    for (const auto& [id, clock] : clocks_) clock.report(builder);
  }

 private:
  std::map<uint64_t, RecordedClock> clocks_;
};

}  // namespace weft
