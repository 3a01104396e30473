#include "import/merge/errors.h"

#include <fmt/core.h>

#include <cstdlib>

#include "base/shell_words.h"
#include "import/merge/clocks.h"
#include "import/merge/scheduler_fit.h"

namespace weft::merge {
namespace {

/// Where a file does not say which machine it is from: what NTP keeps within one network.
constexpr Duration kWallClockError = kMillisecond;
/// Less than a thread takes to wake, so it changes the order of next to nothing.
constexpr Duration kCloseAlignment = 100 * kMicrosecond;
/// No machine has been up since 2001, so a later time is a date.
constexpr Timestamp kEarliestDate(1'000'000'000 * kSecond);

/// How well a part lines up with one that was placed before it.
struct Link {
  const Part* other = nullptr;
  MaybeInt error;
  /// The shift that would be right, if that is known.
  MaybeInt right_shift;
  /// Whether the traces themselves show the error. That counts for more than what a user says.
  bool is_measured = false;

  auto rank() const { return std::pair(!is_measured, error.value_or(kMaxDuration)); }
};

/// `sign` is 1 if it is the slices that are `placing`'s, and -1 if the states are.
Link measure(SchedulerFit& fit, int sign, const Placing& placing, const Part& other) {
  Link link{.other = &other, .is_measured = true};
  const MaybeInt stated = placing.precision ? *placing.precision + kStampError : MaybeInt();
  if (stated && fit.fits_within(*placing.precision)) link.error = stated;
  const auto range = fit.find_fits();
  if (!range) {
    if (fit.nearly_fits()) link.error = stated;
    return link;
  }
  link.error = std::min(link.error.value_or(kMaxDuration), std::max(-range->least, range->most));
  if (range->most - range->least <= 2 * kCloseAlignment)
    link.right_shift = placing.part->shift + sign * (range->least + range->most) / 2;
  return link;
}

Link link_to(const Placing& placing, const Part& other) {
  const Part& part = *placing.part;
  const Boot boot = compare_boots(part.trace.time_base, other.trace.time_base);
  const auto clock = find_shared_clock(part.trace.time_base, other.trace.time_base);
  const MaybeInt by_clock = clock ? other.shift + clock->shift : MaybeInt();
  if (clock && boot == Boot::kSame)
    return {&other, std::abs(part.shift - *by_clock), by_clock, true};

  bool is_same_machine = false;
  if (boot != Boot::kDifferent && part.anchor == other.anchor) {
    for (const int sign : {1, -1}) {
      SchedulerFit fit = sign == 1 ? SchedulerFit(part, other) : SchedulerFit(other, part);
      if (!fit.has_common_threads()) continue;
      if (part.wish) return measure(fit, sign, placing, other);
      is_same_machine = true;
    }
  }
  if (part.wish) return {&other, &other == placing.partner ? placing.precision : MaybeInt()};
  if (boot == Boot::kDifferent) return {&other};
  if (clock) {
    const Duration slack = clock->is_wall && !is_same_machine ? kWallClockError : 0;
    return {&other, std::abs(part.shift - *by_clock) + slack};
  }
  const bool are_dates =
      part.shift == 0 && other.shift == 0 && std::min(part.start(), other.start()) > kEarliestDate;
  return {&other, are_dates ? kWallClockError : MaybeInt()};
}

std::string advise(const Part& part, const Link& link) {
  if (link.right_shift) {
    const Duration size = std::abs(*link.right_shift);
    return "give --align " +
           shell_quote(fmt::format("{}={}{}.{:09}s", part.name, *link.right_shift < 0 ? '-' : '+',
                                   size / kSecond, size % kSecond));
  }
  return "record both on one clock, or give --align the offset, with as many digits as are sure";
}

}  // namespace

void assess_errors(std::span<const Placing> placings, std::span<const Part> parts) {
  for (size_t count = 1; count < placings.size(); ++count) {
    const Placing& placing = placings[count];
    Link best = link_to(placing, *placings.front().part);
    for (const Placing& earlier : placings.subspan(1, count - 1)) {
      if (best.is_measured && best.error == MaybeInt(0)) break;
      const Link link = link_to(placing, *earlier.part);
      if (link.rank() < best.rank()) best = link;
    }
    Part& part = *placing.part;
    part.error = best.error;
    part.errors_from = best.other->errors_from;
    if (part.error == MaybeInt(0)) continue;
    part.advice = advise(part, best);
    part.errors_from.push_back(static_cast<size_t>(&part - parts.data()));
    std::ranges::sort(part.errors_from);
  }
}

bool is_closely_aligned(const Part& one, const Part& other, std::span<const Part> parts) {
  std::vector<size_t> between;
  std::ranges::set_symmetric_difference(one.errors_from, other.errors_from,
                                        std::back_inserter(between));
  return std::ranges::all_of(between, [&](size_t position) {
    return parts[position].error.value_or(kMaxDuration) <= kCloseAlignment;
  });
}

}  // namespace weft::merge
