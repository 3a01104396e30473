#include "import/text/line.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/number.h"

namespace weft::text {
namespace {

constexpr size_t kDecimals = 9;

bool is_blank(char c) { return c == ' ' || c == '\t'; }

std::string_view skip_blanks(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  return text;
}

/// The length of `text` up to the first character outside quotes that `ends` it.
size_t length_until(std::string_view text, bool (*ends)(char)) {
  bool in_quotes = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') {
      in_quotes = !in_quotes;
    } else if (in_quotes) {
      if (text[i] == '\\') ++i;
    } else if (ends(text[i])) {
      return i;
    }
  }
  return text.size();
}

std::string_view take_token(std::string_view& text) {
  const std::string_view token = text.substr(0, length_until(text, is_blank));
  text = skip_blanks(text.substr(token.size()));
  return token;
}

/// Of the seconds with nine decimals that `text` begins with; else 0.
size_t length_of_seconds(std::string_view text) {
  const auto after_digits = [&](size_t i) {
    while (i < text.size() && text[i] >= '0' && text[i] <= '9') ++i;
    return i;
  };
  const size_t first = text.starts_with('-') ? 1 : 0;
  const size_t point = after_digits(first);
  if (point == first || !text.substr(point).starts_with('.')) return 0;
  const size_t end = after_digits(point + 1);
  return end == point + 1 + kDecimals ? end : 0;
}

/// `rest` begins after a backslash.
bool append_escaped(std::string_view& rest, std::string& text) {
  constexpr std::string_view kLetters = "nt\\\"";
  constexpr std::string_view kMeanings = "\n\t\\\"";
  if (rest.empty()) return false;
  if (const size_t known = kLetters.find(rest.front()); known != std::string_view::npos) {
    text += kMeanings[known];
    rest.remove_prefix(1);
    return true;
  }
  const auto code = rest.starts_with('x') && rest.size() >= 3
                        ? parse_as<uint8_t>(rest.substr(1, 2), 16)
                        : std::nullopt;
  if (!code || *code >= 0xa0) return false;
  // The second block of control characters takes two bytes in UTF-8.
  if (*code >= 0x80) text += '\xc2';
  text += static_cast<char>(*code);
  rest.remove_prefix(3);
  return true;
}

}  // namespace

BadLine LineField::error(std::string_view accepted) const {
  constexpr size_t kShownBytes = 60;
  return BadLine(fmt::format("{} is \"{}\"; use {}", name.substr(0, kShownBytes),
                             value.substr(0, kShownBytes), accepted));
}

const LineField* Line::find(std::string_view name) const {
  const auto found = std::ranges::find(fields, name, &LineField::name);
  return found != fields.end() ? &*found : nullptr;
}

std::optional<std::string_view> find_line(std::string_view text) {
  constexpr std::string_view kMark = "weft";
  for (size_t at = text.find(kMark); at != std::string_view::npos; at = text.find(kMark, at + 1)) {
    const std::string_view after = text.substr(at + kMark.size());
    const std::string_view rest = skip_blanks(after);
    if (rest.size() < after.size() && length_of_seconds(rest) != 0) return rest;
  }
  return std::nullopt;
}

void parse_line(std::string_view text, Line& line) {
  line.ts = parse_seconds({"the time", take_token(text)});
  line.kind = take_token(text);
  line.fields.clear();
  for (std::string_view token = take_token(text); token != ";"; token = take_token(text)) {
    if (text.empty()) throw BadLine("the line is cut short: it does not end in \" ;\"");
    const size_t equals = length_until(token, [](char c) { return c == '='; });
    if (equals == token.size()) throw LineField{"a field", token}.error("NAME=VALUE");
    line.fields.push_back({token.substr(0, equals), token.substr(equals + 1)});
  }
  if (find_line(text)) throw BadLine("two lines have run together");
}

std::vector<std::string_view> split_path(const LineField& field, std::string_view shape) {
  std::vector<std::string_view> parts;
  for (size_t start = 0; start <= field.value.size(); start += parts.back().size() + 1) {
    const std::string_view rest = field.value.substr(start);
    parts.push_back(rest.substr(0, length_until(rest, [](char c) { return c == '/'; })));
  }
  if (std::ssize(parts) != std::ranges::count(shape, '/') + 1) throw field.error(shape);
  return parts;
}

std::string parse_text(const LineField& field) {
  if (field.value.find('"') == std::string_view::npos) return std::string(field.value);
  std::string text;
  std::string_view rest = field.value.substr(1);
  bool valid = field.value.starts_with('"');
  while (valid && !rest.empty() && !rest.starts_with('"')) {
    const char c = rest.front();
    rest.remove_prefix(1);
    if (c == '\\') {
      valid = append_escaped(rest, text);
    } else {
      text += c;
    }
  }
  if (valid && rest == "\"") return text;
  throw field.error(R"(a word, or text in quotes with the escapes \" \\ \n \t and \x1b)");
}

int64_t parse_integer(const LineField& field, int64_t lowest, int64_t highest) {
  const auto value = parse_as<int64_t>(field.value);
  if (value && *value >= lowest && *value <= highest) return *value;
  throw field.error(fmt::format("a whole number from {} to {}", lowest, highest));
}

Number parse_number(const LineField& field) {
  if (const auto integer = parse_as<int64_t>(field.value)) return *integer;
  if (const auto real = parse_as<double>(field.value)) return *real;
  throw field.error("a number, such as 3 or 0.5");
}

Timestamp parse_seconds(const LineField& field) {
  const std::string_view text = field.value;
  if (!text.empty() && length_of_seconds(text) == text.size()) {
    std::string digits(text);
    digits.erase(digits.size() - kDecimals - 1, 1);
    const auto ts = parse_as<int64_t>(digits);
    if (ts && *ts >= -kMaxNanoseconds && *ts <= kMaxNanoseconds) return Timestamp(*ts);
  }
  throw field.error(fmt::format("seconds with nine decimals, up to {}", kMaxNanoseconds / kSecond));
}

}  // namespace weft::text
