#include "base/units.h"

#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <ctime>
#include <initializer_list>
#include <optional>

#include "base/error.h"
#include "base/number.h"
#include "base/text.h"

namespace weft {
namespace {

struct Unit {
  std::string_view name;
  uint64_t factor;
};

std::optional<int64_t> parse_quantity(std::string_view text, std::initializer_list<Unit> units) {
  const std::string lower = to_lower(trim(text));
  const char* end = lower.data() + lower.size();
  double number = 0;
  const auto [rest, failure] = std::from_chars(lower.data(), end, number);
  if (failure != std::errc() || !(number >= 0)) return std::nullopt;
  const std::string_view name = trim(std::string_view(rest, end));
  if (number == 0 && name.empty()) return 0;
  for (const Unit& unit : units) {
    const double value = number * static_cast<double>(unit.factor);
    if (name == unit.name && value < 0x1p60) return std::llround(value);
  }
  return std::nullopt;
}

}  // namespace

Timestamp now() {
  timespec time{};
  clock_gettime(CLOCK_BOOTTIME, &time);
  return Timestamp(time.tv_sec * kSecond + time.tv_nsec);
}

Duration parse_duration(std::string_view text) {
  const auto duration = parse_quantity(text, {{"ns", 1},
                                              {"us", kMicrosecond},
                                              {"µs", kMicrosecond},
                                              {"ms", kMillisecond},
                                              {"s", kSecond},
                                              {"m", 60 * kSecond},
                                              {"min", 60 * kSecond},
                                              {"h", 3600 * kSecond}});
  if (duration) return *duration;
  throw UsageError(fmt::format(
      "\"{}\" is not a time; use a number with ns, us, ms, s, min or h, such as 1.5s", text));
}

uint64_t parse_size(std::string_view text) {
  const auto size = parse_quantity(text, {{"", 1},
                                          {"b", 1},
                                          {"k", kKiB},
                                          {"kb", kKiB},
                                          {"kib", kKiB},
                                          {"m", kMiB},
                                          {"mb", kMiB},
                                          {"mib", kMiB},
                                          {"g", kGiB},
                                          {"gb", kGiB},
                                          {"gib", kGiB}});
  if (size) return static_cast<uint64_t>(*size);
  throw UsageError(
      fmt::format("\"{}\" is not a size; use a number with K, M or G, such as 32M", text));
}

uint16_t parse_port(std::string_view text) {
  if (const auto port = parse_as<uint16_t>(trim(text))) return *port;
  throw UsageError(fmt::format("\"{}\" is no port; use a number up to 65535", text));
}

std::string format_duration(Duration duration) {
  double value = static_cast<double>(duration);
  if (std::abs(value) < 1000) return fmt::format("{} ns", duration);
  std::string_view unit;
  for (const std::string_view larger : {"us", "ms", "s"}) {
    value /= 1000;
    unit = larger;
    if (std::abs(value) < 999.5) break;
  }
  const int decimals = std::abs(value) < 9.995 ? 2 : std::abs(value) < 99.95 ? 1 : 0;
  return fmt::format("{:.{}f} {}", value, decimals, unit);
}

std::string format_moment(Duration since_origin) {
  return fmt::format("{:.3f} s", static_cast<double>(since_origin) / kSecond);
}

std::string format_size(uint64_t bytes) {
  if (bytes < kKiB) return fmt::format("{} B", bytes);
  const Unit unit = bytes < kMiB   ? Unit{"KiB", kKiB}
                    : bytes < kGiB ? Unit{"MiB", kMiB}
                                   : Unit{"GiB", kGiB};
  return fmt::format("{:.1f} {}", static_cast<double>(bytes) / static_cast<double>(unit.factor),
                     unit.name);
}

std::string format_count(uint64_t count) {
  return count < 1000 ? fmt::format("{}", count)
                      : fmt::format("{},{:03}", format_count(count / 1000), count % 1000);
}

std::string format_count(uint64_t count, std::string_view noun) {
  const std::string_view plural = count == 1 ? "" : noun.ends_with('s') ? "es" : "s";
  return fmt::format("{} {}{}", format_count(count), noun, plural);
}

}  // namespace weft
