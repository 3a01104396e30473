#include "analysis/explain/replay/change.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <cmath>

#include "analysis/explain/activity.h"
#include "analysis/explain/thresholds.h"
#include "base/error.h"
#include "base/number.h"
#include "base/spelling.h"
#include "base/text.h"

namespace weft::explain::replay {
namespace {

double parse_factor(std::string_view typed) {
  std::string text = to_lower(trim(typed));
  const auto refuse = [&](std::string_view why) {
    return UsageError(fmt::format("the factor \"{}\" {}", trim(typed), why));
  };
  if (text.ends_with('x') || text.starts_with('x') || text.ends_with("×"))
    throw refuse("may mean faster or slower; 0.5 takes half the time, and 2 twice the time");
  const bool is_percent = text.ends_with('%');
  if (is_percent) text = std::string(trim(std::string_view(text).substr(0, text.size() - 1)));
  // In "1,000" the comma may just as well set off the thousands.
  if (const size_t comma = text.find(',');
      comma != std::string::npos && (text.size() - comma != 4 || text.starts_with('0'))) {
    text[comma] = '.';
  }
  const std::optional<double> number = parse_as<double>(text);
  if (!number || !std::isfinite(*number) || std::signbit(*number))
    throw refuse("is not how many times as long it takes, such as 0.5, 50% or 2; 0 removes it");
  const double factor = is_percent ? *number / 100 : *number;
  if (factor > kLargestFactor) throw refuse(fmt::format("is over {}", kLargestFactor));
  return factor;
}

/// Of slices and tasks, the one with the most time first.
std::vector<StringId> names_of_work(const Trace& trace) {
  std::vector<double> totals(trace.strings.size());
  const auto add = [&](StringId name, Duration dur) {
    if (name) totals[name.index()] += static_cast<double>(dur) + 1;
  };
  for (const Slice slice : trace.slices.rows()) add(slice.name, slice.dur);
  for (const Task task : trace.tasks.rows())
    add(task.name,
        task.start_ts && task.finish_ts ? std::abs(*task.finish_ts - *task.start_ts) : 0);
  std::vector<StringId> names;
  for (size_t i = 0; i < totals.size(); ++i) {
    if (totals[i] != 0) names.emplace_back(i);
  }
  std::ranges::stable_sort(names, std::greater(), [&](StringId id) { return totals[id.index()]; });
  return names;
}

std::set<StringId> names_of_functions(const Trace& trace) {
  const auto column = trace.callsites.column<&Callsite::function>();
  std::set<StringId> names(column.begin(), column.end());
  names.erase(StringId());
  return names;
}

std::string suggest(const Trace& trace, const std::string& given, std::span<const StringId> work) {
  constexpr size_t kShown = 5;
  std::vector<std::string> names;
  for (const StringId name : work) names.emplace_back(trace.strings[name]);
  for (const ThreadId thread : trace.threads.ids()) names.emplace_back(name_of(trace, thread));
  for (const StringId name : names_of_functions(trace)) names.emplace_back(trace.strings[name]);

  std::vector<std::string> near;
  if (const auto nearest = nearest_name(given, names)) near.push_back(*nearest);
  for (const std::string& name : names) {
    if (near.size() < kShown && to_lower(name).find(to_lower(given)) != std::string::npos &&
        std::ranges::count(near, name) == 0) {
      near.push_back(name);
    }
  }
  if (!near.empty()) return fmt::format("; did you mean \"{}\"?", fmt::join(near, "\", \""));
  names.resize(std::min(work.size(), kShown));
  return names.empty() ? "" : fmt::format("; the longest are \"{}\"", fmt::join(names, "\", \""));
}

}  // namespace

Change parse_change(std::string_view text) {
  const size_t sign = text.rfind('=');
  if (sign == std::string_view::npos || trim(text.substr(0, sign)).empty())
    throw UsageError(fmt::format("\"{}\" is not NAME=FACTOR, such as resize=0.5", text));
  return {std::string(text.substr(0, sign)), parse_factor(text.substr(sign + 1))};
}

Target find_target(const Trace& trace, const Change& change) {
  const std::vector<StringId> work = names_of_work(trace);
  const std::set<StringId> functions = names_of_functions(trace);
  Target target{change};
  const auto select = [&](auto matches) {
    for (const StringId name : work) {
      if (matches(trace.strings[name])) target.names.insert(name);
    }
    for (const bool by_process : {false, true}) {
      if (!target.names.empty() || !target.threads.empty()) break;
      for (const ThreadId id : trace.threads.ids()) {
        if (matches(by_process ? name_of(trace, trace.threads[id].upid) : name_of(trace, id)))
          target.threads.insert(id);
      }
    }
    if (!target.names.empty() || !target.threads.empty()) return true;
    for (const StringId name : functions) {
      const std::string_view whole = trace.strings[name];
      if (matches(whole) || matches(whole.substr(whole.find_last_of(":.") + 1)))
        target.functions.insert(name);
    }
    return !target.functions.empty();
  };
  if (select([&](std::string_view name) { return name == change.name; })) return target;
  const std::string& glob = target.change.name = std::string(trim(change.name));
  if (select([&](std::string_view name) { return name == glob; }) ||
      select([&](std::string_view name) {
        return fnmatch(glob.c_str(), std::string(name).c_str(), 0) == 0;
      })) {
    return target;
  }
  throw Error(fmt::format("no slice, task, operator, thread or function is named \"{}\"{}", glob,
                          suggest(trace, glob, work)));
}

}  // namespace weft::explain::replay
