#include "import/merge/clocks.h"

#include <array>
#include <cstdlib>

#include "import/common/limits.h"

namespace weft::merge {
namespace {

constexpr std::array<std::string_view, kSystemClocks.size()> kClockNames = {
    "CLOCK_BOOTTIME", "CLOCK_MONOTONIC", "CLOCK_MONOTONIC_RAW", "CLOCK_REALTIME"};

/// More than time daemons correct between two captures; less than a reboot takes.
constexpr Duration kWallClockSlack = 2 * kSecond;

MaybeInt shift_by(SystemClock clock, const TimeBase& from, const TimeBase& to) {
  const auto is_sound = [](MaybeInt zero) { return zero && limits::is_valid_time(*zero); };
  if (!is_sound(from[clock]) || !is_sound(to[clock])) return {};
  const Duration shift = *from[clock] - *to[clock];
  return limits::is_valid_time(shift) ? shift : MaybeInt();
}

}  // namespace

Boot compare_boots(const TimeBase& left, const TimeBase& right) {
  if (!left.boot_id.empty() && !right.boot_id.empty()) {
    return left.boot_id == right.boot_id ? Boot::kSame : Boot::kDifferent;
  }
  const MaybeInt by_wall = shift_by(SystemClock::kRealtime, left, right);
  for (const SystemClock clock : {SystemClock::kBoottime, SystemClock::kMonotonic}) {
    const MaybeInt by_uptime = shift_by(clock, left, right);
    if (!by_wall || !by_uptime) continue;
    return std::abs(*by_wall - *by_uptime) <= kWallClockSlack ? Boot::kSame : Boot::kDifferent;
  }
  return Boot::kUnknown;
}

std::optional<SharedClock> find_shared_clock(const TimeBase& from, const TimeBase& to) {
  const bool boots_differ = compare_boots(from, to) == Boot::kDifferent;
  for (const SystemClock clock : kSystemClocks) {
    if (boots_differ && clock != SystemClock::kRealtime) continue;
    if (const MaybeInt shift = shift_by(clock, from, to)) {
      return SharedClock{kClockNames[static_cast<size_t>(clock)], *shift,
                         clock == SystemClock::kRealtime};
    }
  }
  return std::nullopt;
}

}  // namespace weft::merge
