#include "import/weft/clocks.h"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "format/record.h"

namespace weft {

/// No crystal is that bad.
constexpr double kMostDriftPpm = 20'000;

RecordedClock::RecordedClock(uint64_t id)
    : name_(id == format::kTraceClock     ? "boottime"
            : id == format::kCounterClock ? "host counter"
                                          : fmt::format("clock {:x}", id)),
      exact_(id == format::kTraceClock) {}

void RecordedClock::describe(std::string name, CounterSpec spec) {
  name_ = std::move(name);
  spec_ = spec;
}

const ClockFit& RecordedClock::fit(Ticks ticks, Timestamp about) {
  if (fit_) return *fit_;
  if (exact_) {
    // Anchored nearby, where a double is exact.
    spec_ = {.ticks_per_second = kSecond};
    syncs_ = {{Ticks{static_cast<uint64_t>(about.ns())}, about, about}};
  } else if (syncs_.empty()) {
    guessed_ = true;
    syncs_ = {{ticks, about, about}};
  }
  return fit_.emplace(ClockFit::from_syncs(std::move(syncs_), spec_));
}

void RecordedClock::note_use(Ticks ticks) {
  used_ = true;
  if (exact_) return;
  const std::optional<Duration> error = guessed_ ? std::nullopt : fit_->error_at(ticks);
  error_ = error && error_ ? std::max(error, error_) : std::nullopt;
}

std::pair<Timestamp, Duration> RecordedClock::place(Ticks begin, Ticks end, Timestamp reported) {
  const ClockFit& mapping = fit(end, reported);
  end = mapping.unwrap(end, reported);
  begin = mapping.unwrap_before(begin, end);
  note_use(begin);
  note_use(end);
  const Timestamp ts = mapping.to_trace_time(begin);
  return {ts, mapping.to_trace_time(end) - ts};
}

void RecordedClock::report(TraceBuilder& builder) const {
  if (!used_) return;
  builder.add(
      Clock{builder.text(name_), fit_->drift_ppm(), error_ ? MaybeInt(*error_) : MaybeInt()});
  builder.count("clock_sync_rejected", static_cast<int64_t>(fit_->rejected_syncs()));
  if (fit_->rejected_syncs() != 0) {
    builder.warn(
        fmt::format("clock \"{}\" ran backwards, so times on it may be wrong; open a new clock "
                    "when a device restarts",
                    name_));
  }
  if (const double drift = fit_->drift_ppm().value_or(0); std::abs(drift) > kMostDriftPpm) {
    builder.warn(
        fmt::format("clock \"{}\" ran at {:.3g} times its declared rate, so times on it may be "
                    "wrong; check that "
                    "rate and its width, and that it is read twice per wrap",
                    name_, 1 + drift / 1e6));
  }
  if (error_) return;
  builder.count("clock_guessed");
  builder.warn(fmt::format(
      "clock \"{}\" has too few syncs, so times on it are a guess; call weft_clock_sync", name_));
}

}  // namespace weft
