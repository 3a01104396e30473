// Perfetto decides by the most specific pattern, and Weft by the last that matches.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "config/perfetto/data_sources.h"

namespace weft {
namespace {

/// Ordered from the least specific: "*", longer prefixes, and then names.
struct Pattern {
  bool exact = false;
  std::string text;

  auto operator<=>(const Pattern&) const = default;
};

/// Whether each pattern of one source enables.
using Choices = std::map<Pattern, bool>;

std::string to_glob(const Pattern& pattern) {
  std::string glob;
  for (const char c : pattern.text) {
    glob += c == '*' || c == '?' || c == '[' ? fmt::format("[{}]", c) : std::string(1, c);
  }
  return glob + (pattern.exact ? ":*" : "*:*");
}

/// For the categories that `subject` matches, and no more specific pattern does.
bool is_enabled(const Choices& choices, const Pattern& subject) {
  if (const auto named = choices.find(subject); subject.exact && named != choices.end()) {
    return named->second;
  }
  std::optional<bool> by_prefix;
  for (const auto& [pattern, enables] : choices) {
    if (!pattern.exact && !pattern.text.empty() && subject.text.starts_with(pattern.text)) {
      by_prefix = enables || by_prefix.value_or(false);
    }
  }
  const auto all = choices.find({});
  return by_prefix.value_or(all == choices.end() || all->second);
}

/// Also adds the patterns to `all`, of which `room` may become rules.
Choices read_choices(const Message& source, std::set<Pattern>& all, size_t room) {
  Choices choices;
  const auto settings = source.message("track_event_config");
  if (!settings) return choices;
  settings->accept({"disable_incremental_timestamps", "timestamp_unit_multiplier"});
  for (const char* name : {"enabled_tags", "disabled_tags"}) {
    settings->ignore(name, "Weft's categories have no tags");
  }
  for (const bool enable : {false, true}) {
    for (const ProtoField* field :
         settings->values(enable ? "enabled_categories" : "disabled_categories")) {
      Pattern pattern{!field->value.ends_with('*'), field->value};
      if (!pattern.exact) pattern.text.pop_back();
      if (to_glob(pattern).size() > kMaxEventPatternBytes) {
        throw source.file().error(
            field->line, bad_value(field->name, field->value,
                                   fmt::format("at most {} bytes", kMaxEventPatternBytes - 2)));
      }
      choices[pattern] = enable;
      all.insert(pattern);
      if (all.size() > room) {
        throw source.file().error(
            field->line, fmt::format("there are over {} categories; join some as PREFIX*", room));
      }
    }
  }
  return choices;
}

}  // namespace

void add_category_rules(std::span<const Message> sources, CaptureConfig& config) {
  if (sources.empty()) return config.event_rules.push_back({false, "*", true});
  const size_t room = kMaxEventRules - std::min(kMaxEventRules, config.event_rules.size());
  std::set<Pattern> patterns;
  std::vector<Choices> choices;
  for (const Message& source : sources) choices.push_back(read_choices(source, patterns, room));
  for (const Pattern& pattern : patterns) {
    const bool enable =
        std::ranges::any_of(choices, [&](const Choices& one) { return is_enabled(one, pattern); });
    config.event_rules.push_back({enable, to_glob(pattern), true});
  }
}

}  // namespace weft
