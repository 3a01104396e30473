#include "import/json/mender.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "base/text.h"
#include "import/json/faults.h"
#include "import/json/landmarks.h"

namespace weft::json {
namespace {

using Status = Mended::Status;

constexpr size_t kUnicodeEscapeBytes = 6;

/// Of the escape `\uXXXX` with which `text` begins.
std::optional<unsigned> code_unit(std::string_view text) {
  if (text.size() < kUnicodeEscapeBytes || !text.starts_with("\\u")) return std::nullopt;
  const char* const end = text.data() + kUnicodeEscapeBytes;
  unsigned unit = 0;
  if (std::from_chars(text.data() + 2, end, unit, 16).ptr != end) return std::nullopt;
  return unit;
}

bool is_high_surrogate(unsigned unit) { return unit >= 0xd800 && unit < 0xdc00; }
bool is_low_surrogate(unsigned unit) { return unit >= 0xdc00 && unit < 0xe000; }

/// `text` begins with a backslash, and has more.
bool begins_escape(std::string_view text) {
  return std::string_view("\"\\/bfnrt").find(text[1]) != kNowhere || code_unit(text);
}

bool has_bare_backslash(std::string_view content) {
  for (size_t at = content.find('\\'); at != kNowhere; at = content.find('\\', at + 2)) {
    if (!begins_escape(content.substr(at))) return true;
  }
  return false;
}

class Mender {
 public:
  explicit Mender(std::string_view text) : text_(text) {}

  Mended run() && {
    do {
      result_.status = take_token();
    } while (result_.status == Status::kWhole && !open_.empty());
    result_.length = at_;
    return std::move(result_);
  }

 private:
  Status take_token() {
    at_ = skip_spaces(text_, at_);
    if (at_ == text_.size()) return Status::kUnfinished;
    const char c = text_[at_];
    const char last = result_.json.empty() ? ':' : result_.json.back();
    if (c == ',' || c == ':') return take_separator(c, last);
    if (c == '}' || c == ']') return take_closer(c, last);

    const bool expects_key = open_.ends_with('{') && last != ':';
    const bool follows_value = !is_punctuation(last) || last == '}' || last == ']';
    if (follows_value || (expects_key && c != '"')) return Status::kMalformed;
    if (c == '"') return take_string();
    if (c != '{' && c != '[') return take_word();
    // The event itself is one level.
    if (open_.size() > limits::kNesting + 1) return refuse(kNestingLimit);
    open_ += c;
    return copy(1);
  }

  Status take_separator(char c, char last) {
    if (open_.empty()) return Status::kMalformed;
    if (c == ',' && is_decimal_comma()) {
      note("decimal_comma", at_++);
      result_.json += '.';
      return take_word();
    }
    if (c == ':' || (last != ',' && last != '{' && last != '[')) return copy(1);
    note("stray_comma", at_++);
    return Status::kWhole;
  }

  /// A program that prints numbers in its user's locale writes 2,5. In an object that is no two
  /// values, since a key would follow the comma.
  bool is_decimal_comma() const {
    constexpr std::string_view kDigits = "0123456789";
    if (!open_.ends_with('{') || at_ + 1 == text_.size()) return false;
    if (kDigits.find(text_[at_ - 1]) == kNowhere || kDigits.find(text_[at_ + 1]) == kNowhere)
      return false;
    const char before = result_.json[result_.json.find_last_not_of(kDigits)];
    return before == ':' || before == '-';
  }

  Status take_closer(char c, char last) {
    if (!open_.ends_with(c == '}' ? '{' : '[')) return Status::kMalformed;
    open_.pop_back();
    if (last == ',') {
      result_.json.pop_back();
      note("stray_comma", at_);
    }
    return copy(1);
  }

  Status take_word() {
    const std::string_view rest = text_.substr(at_);
    const auto end = std::ranges::find_if(
        rest, [](char c) { return is_space(c) || is_punctuation(c) || c == '"'; });
    const auto length = static_cast<size_t>(end - rest.begin());
    if (length > limits::kStringBytes) return refuse(kStringLimit, length);
    return end == rest.end() ? Status::kUnfinished : copy(length);
  }

  Status take_string() {
    const size_t end = find_string_end(text_, at_);
    const size_t length = std::min(end, text_.size()) - at_ - 1;
    if (length > limits::kStringBytes) return refuse(kStringLimit, length);
    if (end == kNowhere) return Status::kUnfinished;

    const std::string_view content = text_.substr(at_ + 1, length);
    const auto is_plain = [](unsigned char c) { return c >= ' ' && c < 0x80 && c != '\\'; };
    if (std::ranges::all_of(content, is_plain)) return copy(length + 2);
    const size_t start = result_.json.size();
    const bool is_valid = is_utf8(content);
    if (!is_valid) note("invalid_utf8_replaced", at_);
    copy(1);
    // A writer that left one backslash bare meant none as an escape: `torch\nn\modules`.
    const bool is_path = has_bare_backslash(content);
    while (at_ < end) {
      const auto c = static_cast<unsigned char>(text_[at_]);
      if (c == '\\') {
        take_escape(text_.substr(at_, end - at_), is_path);
      } else if (c < ' ') {
        note("raw_control_character", at_++);
        result_.json += fmt::format("\\u{:04x}", c);
      } else {
        result_.json += text_[at_++];
      }
    }
    if (!is_valid) {
      result_.json.replace(start, kNowhere, to_utf8(std::string_view(result_.json).substr(start)));
    }
    return copy(1);
  }

  void take_escape(std::string_view escape, bool is_path) {
    if (const std::optional<unsigned> unit = code_unit(escape)) {
      if (is_high_surrogate(*unit) &&
          is_low_surrogate(code_unit(escape.substr(kUnicodeEscapeBytes)).value_or(0))) {
        copy(2 * kUnicodeEscapeBytes);
      } else if (is_high_surrogate(*unit) || is_low_surrogate(*unit)) {
        note("lone_surrogate", at_);
        result_.json += "\\ufffd";
        at_ += kUnicodeEscapeBytes;
      } else {
        copy(kUnicodeEscapeBytes);
      }
    } else if (!is_path || escape[1] == '"' || escape[1] == '\\') {
      copy(2);
    } else {
      if (!begins_escape(escape)) note("invalid_escape", at_);
      result_.json += '\\';
      copy(1);
    }
  }

  Status copy(size_t bytes) {
    result_.json += text_.substr(at_, bytes);
    at_ += bytes;
    return Status::kWhole;
  }

  Status refuse(std::string_view limit, size_t passed = 0) {
    result_.limit = limit;
    at_ += passed;
    return Status::kBeyondLimit;
  }

  void note(const Repair& repair, size_t at) { result_.mends.push_back({repair, at}); }

  std::string_view text_;
  size_t at_ = 0;
  std::string open_;  // the brackets around `at_`
  Mended result_;
};

}  // namespace

Mended mend_value(std::string_view text) { return Mender(text).run(); }

}  // namespace weft::json
