#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace weft {

/// Trace time: nanoseconds of CLOCK_BOOTTIME.
using Timestamp = int64_t;
/// Nanoseconds.
using Duration = int64_t;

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
