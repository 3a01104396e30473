#pragma once

#include <compare>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

namespace weft {

/// Nanoseconds.
using Duration = int64_t;

/// A moment of trace time, which is nanoseconds of CLOCK_BOOTTIME. Two moments differ by a
/// Duration, and cannot be added or taken for one.
class Timestamp {
 public:
  constexpr Timestamp() = default;
  constexpr explicit Timestamp(int64_t ns) : ns_(ns) {}

  /// For a file, or for SQL.
  constexpr int64_t ns() const { return ns_; }

  constexpr auto operator<=>(const Timestamp&) const = default;
  constexpr Timestamp& operator+=(Duration later) { return *this = *this + later; }
  constexpr Timestamp& operator-=(Duration earlier) { return *this = *this - earlier; }
  constexpr Timestamp operator+(Duration later) const { return Timestamp(ns_ + later); }
  constexpr Timestamp operator-(Duration earlier) const { return Timestamp(ns_ - earlier); }
  constexpr Duration operator-(Timestamp earlier) const { return ns_ - earlier.ns_; }

 private:
  int64_t ns_ = 0;
};

/// Before and after every time of every trace, dates too. Any two times have a difference.
constexpr Timestamp kMinTimestamp(1 - (int64_t{1} << 62));
constexpr Timestamp kMaxTimestamp(int64_t{1} << 62);
/// 36 years: longer than any trace, and short enough that sums of a few cannot overflow.
constexpr Duration kMaxDuration = Duration{1} << 60;

constexpr Duration kMicrosecond = 1'000;
constexpr Duration kMillisecond = 1'000'000;
constexpr Duration kSecond = 1'000'000'000;

constexpr uint64_t kKiB = 1024;
constexpr uint64_t kMiB = 1024 * kKiB;
constexpr uint64_t kGiB = 1024 * kMiB;

Timestamp now();

/// "33ms", "1.5 s", "2min". A bare number other than 0 is ambiguous, and a UsageError.
Duration parse_duration(std::string_view text);
/// "32M", "512 KiB", "65536". K, M and G are powers of 1024.
uint64_t parse_size(std::string_view text);
uint16_t parse_port(std::string_view text);

/// Three significant digits: "850 ns", "8.10 ms", "21.4 ms", "2.31 s".
std::string format_duration(Duration duration);
/// A time since the trace's origin, to the millisecond, as --from and --to take it: "4.120 s".
std::string format_moment(Duration since_origin);
/// "412 B", "1.5 MiB"
std::string format_size(uint64_t bytes);
/// "1,204"
std::string format_count(uint64_t count);
/// "1 event", "1,204 events"
std::string format_count(uint64_t count, std::string_view noun);

}  // namespace weft

/// Left undefined, since the general one would give zero for every limit. Use kMaxTimestamp.
template <>
struct std::numeric_limits<weft::Timestamp>;
