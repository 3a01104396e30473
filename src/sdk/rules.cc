#include "sdk/rules.h"

#include <string.h>
#include <weft/weft.h>

namespace weft::sdk {
namespace {

using namespace format;

/// If the element of the glob at `pattern` matches `c`, where the next one begins; else null.
const char* match_one(const char* pattern, const char* end, char c) {
  const auto* close = *pattern == '[' && end - pattern > 2
                          ? static_cast<const char*>(
                                memchr(pattern + 2, ']', static_cast<size_t>(end - pattern - 2)))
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

bool rule_matches(Rule& rule, const char* category, const char* name) {
  const bool matches = event_matches(rule.pattern, sizeof rule.pattern, category, name);
  if (matches) store<kRelaxed>(rule.matched, 1);
  return matches;
}

/// Reads the number that ends at `end`, and moves `end` before it.
bool read_backwards(const char* begin, const char*& end, uint32_t& number) {
  const char* last = end;
  number = 0;
  for (uint32_t weight = 1; end > begin && end[-1] >= '0' && end[-1] <= '9'; weight *= 10) {
    number += static_cast<uint32_t>(*--end - '0') * weight;
  }
  return end != last && last - end <= 5;
}

/// A tile's name ends in its column and row: "tile(2,3)", "tile 2, 3" or "aie_2_3".
bool is_tile_in(const EngineFilter& range, const char* name) {
  const char* end = name + strlen(name);
  const auto skip = [&](const char* set) {
    const bool found = end > name && strchr(set, end[-1]) != nullptr;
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

size_t rule_count(const Settings& settings) {
  return settings.rule_count < kMaxRules ? settings.rule_count : kMaxRules;
}

}  // namespace

bool glob_matches(const char* pattern, const char* end, const char* text) {
  // On a mismatch, only the last star need take one more character.
  const char* after_star = nullptr;
  const char* star_text = nullptr;
  while (*text != '\0') {
    if (pattern < end && *pattern == '*') {
      after_star = ++pattern;
      star_text = text;
    } else if (const char* next = pattern < end ? match_one(pattern, end, *text) : nullptr) {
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

bool event_matches(const char* pattern, size_t size, const char* category, const char* name) {
  const char* end = pattern + strnlen(pattern, size);
  bool matches =
      glob_matches(pattern, end, category) || (name != nullptr && glob_matches(pattern, end, name));
  for (const char* colon = pattern; colon < end && !matches; ++colon) {
    matches = *colon == ':' && glob_matches(pattern, colon, category) &&
              glob_matches(colon + 1, end, name != nullptr ? name : "");
  }
  return matches;
}

char event_gate(Settings& settings, const char* category, const char* name) {
  char gate = kGateOn;
  for (size_t i = 0; i < rule_count(settings); ++i) {
    Rule& rule = settings.rules[i];
    if (rule.kind != Rule::kLogLevel && rule_matches(rule, category, name)) {
      gate = rule.kind == Rule::kEnable ? kGateOn : kGateOff;
    }
  }
  return gate;
}

char log_gate(Settings& settings, const char* source) {
  char level = WEFT_INFO;
  for (size_t i = 0; i < rule_count(settings); ++i) {
    Rule& rule = settings.rules[i];
    if (rule.kind == Rule::kLogLevel && rule_matches(rule, source, nullptr)) level = rule.level;
  }
  return event_gate(settings, source, nullptr) == kGateOn ? level : kGateOff;
}

bool engine_is_wanted(Orders& orders, const char* name) {
  bool wanted = true;
  for (size_t i = 0; i < orders.engine_filter_count && i < kMaxEngineFilters; ++i) {
    EngineFilter& rule = orders.engine_filters[i];
    const char* end = rule.pattern + strnlen(rule.pattern, sizeof rule.pattern);
    if (rule.is_tiles != 0 ? is_tile_in(rule, name) : glob_matches(rule.pattern, end, name)) {
      wanted = rule.enable != 0;
      store<kRelaxed>(rule.matched, 1);
    }
  }
  return wanted;
}

}  // namespace weft::sdk
