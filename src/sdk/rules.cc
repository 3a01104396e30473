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
  const char* pattern = rule.pattern;
  const char* end = pattern + strnlen(pattern, sizeof rule.pattern);
  bool matches =
      glob_matches(pattern, end, category) || (name != nullptr && glob_matches(pattern, end, name));
  for (const char* colon = pattern; colon < end && !matches; ++colon) {
    matches = *colon == ':' && glob_matches(pattern, colon, category) &&
              glob_matches(colon + 1, end, name != nullptr ? name : "");
  }
  if (matches) store<kRelaxed>(rule.matched, 1);
  return matches;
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

}  // namespace weft::sdk
