// What a capture's rules make of a name, for libweft and for the recorder of a device.
#pragma once

#include "format/buffer.h"

namespace weft::format {
namespace detail {

inline const char* end_of(const char* text, size_t size) {
  const void* nul = __builtin_memchr(text, 0, size);
  return nul != nullptr ? static_cast<const char*>(nul) : text + size;
}

/// If the element of the glob at `pattern` matches `c`, where the next one begins; else null.
inline const char* match_one(const char* pattern, const char* end, char c) {
  const auto* close = *pattern == '[' && end - pattern > 2
                          ? static_cast<const char*>(__builtin_memchr(
                                pattern + 2, ']', static_cast<size_t>(end - pattern - 2)))
                          : nullptr;
  if (close == nullptr) return *pattern == '?' || *pattern == c ? pattern + 1 : nullptr;

  const bool negated = pattern[1] == '!' || pattern[1] == '^';
  bool listed = false;
  for (const char* item = pattern + (negated ? 2 : 1); item < close; ++item) {
    const char low = *item;
    if (item + 2 < close && item[1] == '-') item += 2;
    listed = listed || (low <= c && c <= *item);
  }
  return listed != negated ? close + 1 : nullptr;
}

/// Reads the number that ends at `end`, and moves `end` before it.
inline bool read_backwards(const char* begin, const char*& end, uint32_t& number) {
  const char* last = end;
  number = 0;
  for (uint32_t weight = 1; end > begin && end[-1] >= '0' && end[-1] <= '9'; weight *= 10) {
    number += static_cast<uint32_t>(*--end - '0') * weight;
  }
  return end != last && last - end <= 5;
}

/// A tile's name ends in its column and row: "tile(2,3)", "tile 2, 3" or "aie_2_3".
inline bool is_tile_in(const EngineFilter& range, const char* name) {
  const char* end = name + __builtin_strlen(name);
  const auto skip = [&](const char* set) {
    const bool found = end > name && __builtin_strchr(set, end[-1]) != nullptr;
    if (found) --end;
    return found;
  };
  uint32_t column = 0;
  uint32_t row = 0;
  skip(")]}");
  if (!read_backwards(name, end, row)) return false;
  skip(" ");
  return skip(",_") && read_backwards(name, end, column) && range.first_column <= column &&
         column <= range.last_column && range.first_row <= row && row <= range.last_row;
}

inline size_t rule_count(const Settings& settings) {
  return settings.rule_count < kMaxRules ? settings.rule_count : kMaxRules;
}

}  // namespace detail

/// Whether the glob in [pattern, end) matches all of `text`. It knows *, ? and [a-z]. fnmatch may
/// allocate, which a signal handler must not.
inline bool glob_matches(const char* pattern, const char* end, const char* text) {
  // On a mismatch, only the last star need take one more character.
  const char* after_star = nullptr;
  const char* star_text = nullptr;
  while (*text != '\0') {
    if (pattern < end && *pattern == '*') {
      after_star = ++pattern;
      star_text = text;
    } else if (const char* next =
                   pattern < end ? detail::match_one(pattern, end, *text) : nullptr) {
      pattern = next;
      ++text;
    } else if (after_star != nullptr) {
      pattern = after_star;
      text = ++star_text;
    } else {
      return false;
    }
  }
  while (pattern < end && *pattern == '*') ++pattern;
  return pattern == end;
}

/// A pattern of at most `size` bytes matches an event's category, its name, or both as
/// "category:name". A log has no name.
inline bool event_matches(const char* pattern, size_t size, const char* category,
                          const char* name) {
  const char* end = detail::end_of(pattern, size);
  bool matches =
      glob_matches(pattern, end, category) || (name != nullptr && glob_matches(pattern, end, name));
  for (const char* colon = pattern; colon < end && !matches; ++colon) {
    matches = *colon == ':' && glob_matches(pattern, colon, category) &&
              glob_matches(colon + 1, end, name != nullptr ? name : "");
  }
  return matches;
}

namespace detail {

inline bool rule_matches(Rule& rule, const char* category, const char* name) {
  const bool matches = event_matches(rule.pattern, sizeof rule.pattern, category, name);
  if (matches) store<kRelaxed>(rule.matched, 1);
  return matches;
}

}  // namespace detail

/// kGateOn or kGateOff; `gate` if no rule matches.
inline char event_gate(Settings& settings, const char* category, const char* name,
                       char gate = kGateOn) {
  for (size_t i = 0; i < detail::rule_count(settings); ++i) {
    Rule& rule = settings.rules[i];
    if (rule.kind != Rule::kLogLevel && detail::rule_matches(rule, category, name)) {
      gate = rule.kind == Rule::kEnable ? kGateOn : kGateOff;
    }
  }
  return gate;
}

/// The lowest level that is recorded from `source`, or kGateOff; `level` if no rule matches.
inline char log_gate(Settings& settings, const char* source, char level) {
  for (size_t i = 0; i < detail::rule_count(settings); ++i) {
    Rule& rule = settings.rules[i];
    if (rule.kind == Rule::kLogLevel && detail::rule_matches(rule, source, nullptr))
      level = rule.level;
  }
  return event_gate(settings, source, nullptr) == kGateOn ? level : kGateOff;
}

inline bool engine_is_wanted(Orders& orders, const char* name) {
  bool wanted = true;
  for (size_t i = 0; i < orders.engine_filter_count && i < kMaxEngineFilters; ++i) {
    EngineFilter& rule = orders.engine_filters[i];
    const char* end = detail::end_of(rule.pattern, sizeof rule.pattern);
    if (rule.is_tiles != 0 ? detail::is_tile_in(rule, name)
                           : glob_matches(rule.pattern, end, name)) {
      wanted = rule.enable != 0;
      store<kRelaxed>(rule.matched, 1);
    }
  }
  return wanted;
}

}  // namespace weft::format
