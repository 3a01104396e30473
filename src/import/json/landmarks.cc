#include "import/json/landmarks.h"

#include <algorithm>

#include "import/common/limits.h"

namespace weft::json {
namespace {

/// How much the search for an event may look at, for each byte that it passes.
constexpr size_t kSearchEffort = 8;

/// Just after the last character before `end` that is no space.
size_t skip_spaces_back(std::string_view text, size_t end) {
  while (end > 0 && is_space(text[end - 1])) --end;
  return end;
}

/// A phase is one character, or for some writers none; a datum named "ph" is mostly more.
bool is_phase(std::string_view value) {
  return value.starts_with('"') && value.substr(0, 3).find('"', 1) != kNowhere;
}

/// Leaves `at` where it found out.
ObjectKind walk_object(std::string_view text, size_t& at) {
  for (size_t depth = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '{' || c == '[') {
      if (++depth > limits::kNesting + 2) return ObjectKind::kBroken;
    } else if (c == '}' || c == ']') {
      if (--depth == 0) return ObjectKind::kOther;
    } else if (c == '"') {
      const size_t first = at + 1;
      at = std::min(find_string_end(text, at), text.size());
      const size_t next = skip_spaces(text, at + 1);
      if (next == text.size()) break;
      if (!is_punctuation(text[next])) return ObjectKind::kBroken;
      if (depth != 1 || text[next] != ':') continue;
      const std::string_view key = text.substr(first, at - first);
      if (key == "traceEvents") return ObjectKind::kDocument;
      if (key == "ph" && is_phase(text.substr(skip_spaces(text, next + 1)))) {
        return ObjectKind::kEvent;
      }
    }
  }
  return ObjectKind::kUnknown;
}

}  // namespace

size_t skip_spaces(std::string_view text, size_t at) {
  while (at < text.size() && is_space(text[at])) ++at;
  return std::min(at, text.size());
}

size_t find_string_end(std::string_view text, size_t at) {
  for (++at; at < text.size(); at += text[at] == '\\' ? 2 : 1) {
    if (text[at] == '"') return at;
  }
  return kNowhere;
}

ObjectKind kind_of_object(std::string_view text) {
  size_t at = 0;
  return walk_object(text, at);
}

size_t find_event(std::string_view text, size_t limit) {
  size_t effort = 0;
  for (size_t start = text.find('{'); start < limit;) {
    size_t reached = start;
    if (text.substr(skip_spaces(text, start + 1)).starts_with('"') &&
        walk_object(text, reached) == ObjectKind::kEvent) {
      return start;
    }
    // An object that never closes may hold the events after it, but time must stay linear.
    effort += reached - start;
    const bool may_look_inside = effort < kSearchEffort * reached;
    start = text.find('{', (may_look_inside ? start : reached) + 1);
  }
  return kNowhere;
}

size_t find_list_end(std::string_view text) {
  for (size_t at = text.find(']'); at != kNowhere; at = text.find(']', at + 1)) {
    if (text.substr(0, skip_spaces_back(text, at)).ends_with('}')) return at;
  }
  return kNowhere;
}

bool skip_separators(Input& input) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  while (true) {
    const std::string_view text = input.peek(kByteOrderMark.size());
    const auto other =
        std::ranges::find_if(text, [](char c) { return !is_space(c) && c != ',' && c != '\0'; });
    const size_t count = text.starts_with(kByteOrderMark)
                             ? kByteOrderMark.size()
                             : static_cast<size_t>(other - text.begin());
    if (count == 0) return !text.empty();
    input.skip(count);
  }
}

void skip_value(Input& input) {
  uint64_t depth = 0;
  bool is_in_string = false;
  bool is_escaped = false;
  for (std::string_view text = input.peek(1); !text.empty(); text = input.peek(1)) {
    for (size_t at = 0; at < text.size(); ++at) {
      const char c = text[at];
      if (is_in_string) {
        is_in_string = is_escaped || c != '"';
        is_escaped = !is_escaped && c == '\\';
      } else if (c == '"') {
        is_in_string = true;
      } else if (c == '{' || c == '[') {
        ++depth;
      } else if (c == ',' || c == '}' || c == ']') {
        if (depth == 0) return input.skip(at);
        if (c != ',' && --depth == 0) return input.skip(at + 1);
      }
    }
    input.skip(text.size());
  }
}

}  // namespace weft::json
