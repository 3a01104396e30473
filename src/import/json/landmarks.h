// Finding one's way in JSON that is not parsed: it may be partial, damaged or of no interest.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "import/common/input.h"

namespace weft::json {

constexpr size_t kNowhere = std::string_view::npos;

constexpr bool is_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }
constexpr bool is_punctuation(char c) {
  return c == ',' || c == ':' || c == '{' || c == '}' || c == '[' || c == ']';
}

/// The first place from `at` on that has no space, or the size of `text`.
size_t skip_spaces(std::string_view text, size_t at);

/// Of the closing quote for the opening one at `at`.
size_t find_string_end(std::string_view text, size_t at);

enum class ObjectKind : uint8_t {
  kEvent,     // has "ph"
  kDocument,  // has "traceEvents"
  kOther,     // has neither
  kBroken,
  kUnknown,  // `text` ends too soon
};

/// Of the object with which `text` begins.
ObjectKind kind_of_object(std::string_view text);

/// Where the first event begins, of those that begin before `limit`.
size_t find_event(std::string_view text, size_t limit);

/// Of the first `]` that follows a `}`.
size_t find_list_end(std::string_view text);

/// Passes spaces, commas, the zeros that a crash leaves, and the byte order marks of joined files.
/// Returns whether anything follows.
bool skip_separators(Input& input);

/// Passes the string, array, object or word that comes next, in constant memory.
void skip_value(Input& input);

}  // namespace weft::json
