#include "import/merge/alignment.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <optional>
#include <vector>

#include "base/error.h"
#include "base/shell_words.h"
#include "base/text.h"
#include "import/common/limits.h"
#include "import/merge/clocks.h"
#include "import/merge/errors.h"

namespace weft::merge {
namespace {

/// Whether `name` is `path`, its last component, or another way to the same file.
bool names_input(std::string_view name, const std::string& path) {
  std::error_code ignored;
  return name == path || name == last_name_of(path) ||
         std::filesystem::equivalent(name, path, ignored);
}

struct Offset {
  Duration value = 0;
  /// One in its last digit.
  Duration precision = 0;
};

/// "-1.5ms". Exact to the nanosecond even between epochs, which a double is not.
std::optional<Offset> parse_offset(std::string_view text) {
  std::string digits(trim(text));
  if (digits.starts_with('+')) digits.erase(0, 1);
  const char* end = digits.data() + digits.size();
  long double number = 0;
  const auto [rest, failure] =
      std::from_chars(digits.data(), end, number, std::chars_format::fixed);
  if (failure != std::errc()) return std::nullopt;
  if (number == 0 && rest == end) return Offset();
  Duration unit = 0;
  try {
    unit = parse_duration("1 " + std::string(rest, end));
  } catch (const UsageError&) {
    return std::nullopt;
  }
  number *= static_cast<long double>(unit);
  if (!(std::abs(number) < static_cast<long double>(limits::kTime))) return std::nullopt;
  if (const size_t point = digits.find('.'); point != std::string::npos) {
    for (const char* digit = digits.c_str() + point + 1; digit < rest; ++digit) unit /= 10;
  }
  return Offset{std::llround(number), unit};
}

/// When the first slice, instant, task or frame of that name begins.
MaybeTime first_time_of(std::string_view event, const Trace& trace) {
  const StringId name = trace.strings.find(event);
  if (!name) return {};
  MaybeTime first;
  const auto offer = [&](MaybeTime ts) {
    if (ts) first = std::min(*ts, first.value_or(*ts));
  };
  const auto search = [&](auto names, auto times) {
    const auto found = std::ranges::find(names, name);
    if (found != names.end()) offer(times[found - names.begin()]);
  };
  search(trace.slices.column<&Slice::name>(), trace.slices.column<&Slice::ts>());
  search(trace.instants.column<&Instant::name>(), trace.instants.column<&Instant::ts>());
  search(trace.frames.column<&Frame::stream>(), trace.frames.column<&Frame::ts>());
  for (const Task task : trace.tasks.rows()) {
    if (!first && task.name == name) offer(task.start_ts ? task.start_ts : life_of(task).first);
  }
  return first;
}

class Aligner {
 public:
  explicit Aligner(std::span<Part> parts) : parts_(parts) {
    for (size_t index = 0; index < parts.size(); ++index) parts[index].anchor = index;
  }

  void run() {
    for (Part& part : parts_) {
      if (!is_waiting(part) || part.wish) continue;
      if (!placed_.empty()) warn_unaligned(part);
      placed_.push_back({&part});
      follow_clocks();
      // Wishes are met within the first group, which may bring in parts that share their clocks.
      meet_wishes();
    }
    meet_wishes();
    assess_errors(placed_, parts_);
  }

 private:
  bool is_waiting(const Part& part) const {
    return part.has_events && std::ranges::find(placed_, &part, &Placing::part) == placed_.end();
  }

  void place(Part& part, const Part* partner, Duration shift, std::string_view how,
             MaybeInt precision = {}) {
    if (!limits::is_valid_time(shift) || !limits::is_valid_time(part.trace.start.ns() + shift) ||
        !limits::is_valid_time(part.trace.end.ns() + shift)) {
      throw Error(fmt::format("{} cannot be moved as far as {} asks", part.name, how));
    }
    part.shift = shift;
    if (partner != nullptr) part.anchor = partner->anchor;
    placed_.push_back({&part, partner, precision});
    StringPool& strings = part.trace.strings;
    part.trace.metadata.add({strings.intern(to_utf8("alignment of " + part.name)),
                             strings.intern(to_utf8(fmt::format("{:+} ns, by {}", shift, how)))});
  }

  void follow_clocks() {
    for (; followed_ < placed_.size(); ++followed_) {
      const Part& partner = *placed_[followed_].part;
      for (Part& part : parts_) {
        if (!is_waiting(part) || part.wish) continue;
        const auto clock = find_shared_clock(part.trace.time_base, partner.trace.time_base);
        if (!clock) continue;
        place(part, &partner, partner.shift + clock->shift, clock->name);
        warn_if_doubtful(part, partner, *clock);
      }
    }
  }

  void meet_wishes() {
    for (Part& part : parts_) {
      if (!part.wish || !is_waiting(part)) continue;
      meet(part, *part.wish);
      follow_clocks();
    }
  }

  void meet(Part& part, const std::string& wish) {
    const std::string how = "--align " + wish;
    const Part* first = placed_.empty() ? nullptr : placed_.front().part;
    if (const auto offset = parse_offset(wish)) {
      return place(part, first, offset->value, how, offset->precision);
    }
    if (first == nullptr) {
      throw UsageError(
          fmt::format("{} needs another trace with events, which stays in place", how));
    }
    if (to_lower(wish) == "start") {
      return place(part, first, first->trace.origin - part.trace.origin, how);
    }
    // A name may itself hold an @, so each reading is tried.
    std::vector<std::pair<std::string, std::string>> readings = {{wish, wish}};
    for (size_t at = wish.find('@'); at != std::string::npos; at = wish.find('@', at + 1)) {
      readings.emplace_back(wish.substr(0, at), wish.substr(at + 1));
    }
    std::string missing =
        fmt::format("{} has no event named \"{}\"", part.name, readings.back().first);
    if (const size_t sign = wish.find('='); sign != std::string::npos) {
      missing = fmt::format("no trace is named {}, and {}", wish.substr(0, sign), missing);
    }
    for (const auto& [own, other] : readings) {
      const MaybeTime here = first_time_of(own, part.trace);
      if (!here) continue;
      for (const Placing& earlier : placed_) {
        const Part* partner = earlier.part;
        if (const MaybeTime there = first_time_of(other, partner->trace)) {
          return place(part, partner, *there + partner->shift - *here, how);
        }
      }
      missing = fmt::format("{} has no event named \"{}\"", first->name, other);
    }
    throw UsageError(fmt::format(
        "{}: {}; give an offset such as -1.5ms, start, NAME or NAME@OTHER_NAME", how, missing));
  }

  void warn_unaligned(Part& part) const {
    part.trace.warnings.push_back(to_utf8(fmt::format(
        "{} has no clock in common with {}, so their times do not line up; give --align {}, or an "
        "offset or a shared event in place of start",
        part.name, placed_.front().part->name, shell_quote(part.name + "=start"))));
  }

  static void warn_if_doubtful(Part& part, const Part& partner, const SharedClock& clock) {
    const Boot boot = compare_boots(part.trace.time_base, partner.trace.time_base);
    std::string doubt;
    if (boot == Boot::kDifferent) {
      doubt =
          "come from different machines or boots, so they line up only as well as their wall "
          "clocks";
    } else if (boot == Boot::kUnknown && !part.overlaps(partner)) {
      doubt = fmt::format("lie {} apart by {}, and may not share it",
                          format_duration(std::max(part.start(), partner.start()) -
                                          std::min(part.end(), partner.end())),
                          clock.name);
    } else {
      return;
    }
    part.trace.warnings.push_back(
        to_utf8(fmt::format("{} and {} {}; --align can move one", partner.name, part.name, doubt)));
  }

  std::span<Part> parts_;
  std::vector<Placing> placed_;
  /// How many of those have been searched for shared clocks.
  size_t followed_ = 0;
};

}  // namespace

Wishes parse_alignments(std::span<const std::string> alignments,
                        std::span<const std::string> paths) {
  Wishes wishes;
  for (const std::string& text : alignments) {
    bool is_named = false;
    for (size_t sign = text.find('='); sign != std::string::npos && !is_named;
         sign = text.find('=', sign + 1)) {
      const std::string name = text.substr(0, sign);
      const bool is_exact = std::ranges::find(paths, name) != paths.end();
      for (const std::string& path : paths) {
        if (is_exact ? name != path : !names_input(name, path)) continue;
        if (std::exchange(is_named, true) && !is_exact) {
          throw UsageError(
              fmt::format("--align {}: several traces have that name; give its path", text));
        }
        wishes.by_path[path] = text.substr(sign + 1);
      }
    }
    if (is_named) continue;
    if (paths.size() == 1) {
      throw UsageError(fmt::format("--align {}: there is only one trace; name another", text));
    }
    if (std::exchange(wishes.for_the_rest, text)) {
      throw UsageError(
          fmt::format("--align {}: say which trace it is for, as in TRACE=1.5ms", text));
    }
  }
  return wishes;
}

void align(std::span<Part> parts) { Aligner(parts).run(); }

}  // namespace weft::merge
