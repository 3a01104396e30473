#include "trace/await_stacks.h"

#include <optional>
#include <ranges>
#include <string>
#include <tuple>
#include <vector>

#include "base/number.h"
#include "trace/await_facts.h"

namespace weft {
namespace {

struct StatedCall {
  std::string function;
  std::string file;
  int64_t line = 0;
};

/// "fetch (/srv/app.py:40)"
std::optional<StatedCall> parse_stated_call(std::string_view text) {
  const size_t bracket = text.find(" (");
  const size_t colon = text.rfind(':');
  if (bracket == text.npos || colon == text.npos || colon <= bracket + 2 || !text.ends_with(')'))
    return std::nullopt;
  const auto line = parse_as<int32_t>(text.substr(colon + 1, text.size() - colon - 2));
  if (!line) return std::nullopt;
  return StatedCall{std::string(text.substr(0, bracket)),
                    std::string(text.substr(bracket + 2, colon - bracket - 2)), *line};
}

/// Innermost first, as far as they can be read.
std::vector<StatedCall> parse_stated_calls(std::string_view text) {
  std::vector<StatedCall> calls;
  for (;;) {
    const size_t end = text.find(await_facts::kBetweenCalls);
    std::optional<StatedCall> call = parse_stated_call(text.substr(0, end));
    if (call) calls.push_back(std::move(*call));
    if (!call || end == text.npos) return calls;
    text.remove_prefix(end + await_facts::kBetweenCalls.size());
  }
}

/// Goes down the calls of each await. `text_of` gives their strings, and `on_missing` the id for a
/// callsite that the trace lacks.
std::map<StringId, CallsiteId> walk_await_stacks(const Trace& trace, auto text_of,
                                                 auto on_missing) {
  std::map<StringId, CallsiteId> stacks;
  const StringId category = trace.strings.find(await_facts::kCategory);
  if (!category) return stacks;
  for (const Instant instant : trace.instants.rows()) {
    if (instant.category == category) stacks.try_emplace(instant.name);
  }
  const auto key_of = [](const Callsite& row) {
    return std::tuple(row.parent_id, row.function, row.file, row.line.value_or(0));
  };
  std::map<decltype(key_of({})), CallsiteId> known;
  for (const CallsiteId id : trace.callsites.ids()) {
    if (const Callsite row = trace.callsites[id]; !row.address) known.emplace(key_of(row), id);
  }
  for (auto& [name, stack] : stacks) {
    const std::vector<StatedCall> calls = parse_stated_calls(trace.strings[name]);
    for (const StatedCall& call : std::views::reverse(calls)) {
      const Callsite row{.parent_id = stack,
                         .function = text_of(call.function),
                         .file = text_of(call.file),
                         .line = call.line > 0 ? MaybeInt(call.line) : MaybeInt()};
      CallsiteId& id = known[key_of(row)];
      if (!id) id = on_missing(row);
      stack = id;
      if (!stack) break;
    }
  }
  return stacks;
}

}  // namespace

void add_await_stacks(Trace& trace) {
  std::map<StringId, BinaryId> files;
  for (const BinaryId id : trace.binaries.ids()) files.emplace(trace.binaries[id].path, id);
  walk_await_stacks(
      trace, [&](std::string_view text) { return trace.strings.intern(text); },
      [&](Callsite row) {
        BinaryId& file = files[row.file];
        if (!file) file = trace.binaries.add({.path = row.file});
        row.binary_id = file;
        return trace.callsites.add(row);
      });
}

std::map<StringId, CallsiteId> find_await_stacks(const Trace& trace) {
  return walk_await_stacks(
      trace, [&](std::string_view text) { return trace.strings.find(text); },
      [](const Callsite&) { return CallsiteId(); });
}

}  // namespace weft
