#include "config/perfetto/text_proto.h"

#include <fmt/core.h>
#include <utf8.h>

#include <cctype>
#include <charconv>
#include <span>

#include "base/text.h"

namespace weft {
namespace {

constexpr size_t kMaxNameBytes = 128;

bool is_one_of(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }
bool is_name_part(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }
bool is_word_part(char c) { return is_name_part(c) || is_one_of(c, "+-."); }

class Parser {
 public:
  explicit Parser(const ConfigFile& file) : file_(file), rest_(file.text()) {}

  /// Up to `closer`, which is NUL for the end of the file.
  void read_fields(ProtoField& message, char closer, int depth) {
    while (skip_blanks() != closer) {
      if (rest_.empty()) {
        throw file_.error(message.line, fmt::format("{} has no closing {}", message.name, closer));
      }
      const size_t begin = offset();
      const size_t known = message.fields.size();
      read_field(message, depth);
      if (is_one_of(skip_blanks(), ",;")) take();
      for (ProtoField& field : std::span(message.fields).subspan(known)) {
        field.begin = begin;
        field.end = offset();
      }
    }
    take();
  }

 private:
  size_t offset() const { return file_.text().size() - rest_.size(); }
  char peek() const { return rest_.empty() ? '\0' : rest_.front(); }

  char take() {
    const char c = peek();
    if (!rest_.empty()) rest_.remove_prefix(1);
    if (c == '\n') ++line_;
    return c;
  }

  std::string take_while(bool (*accepts)(char)) {
    std::string taken;
    while (accepts(peek())) taken += take();
    return taken;
  }

  /// And comments. Returns what follows them.
  char skip_blanks() {
    // Text that is copied from a web page is often indented with these.
    constexpr std::string_view kNoBreakSpace = "\u00a0";
    while (true) {
      if (peek() == '#') {
        take_while([](char c) { return c != '\n' && c != '\0'; });
      } else if (rest_.starts_with(kNoBreakSpace)) {
        rest_.remove_prefix(kNoBreakSpace.size());
      } else if (is_one_of(peek(), " \t\n\v\f")) {
        take();
      } else {
        return peek();
      }
    }
  }

  UsageError unexpected(std::string_view wanted) const {
    return file_.error(
        line_, fmt::format("expected {}, but found {}{}", wanted,
                           rest_.empty() ? "the end" : excerpt(rest_.substr(0, rest_.find('\n'))),
                           rest_.starts_with("//") ? "; a comment begins with #" : ""));
  }

  void read_field(ProtoField& message, int depth) {
    if (!is_name_part(peek()) || std::isdigit(static_cast<unsigned char>(peek())) != 0) {
      throw unexpected("the name of a Perfetto config's field");
    }
    ProtoField field{.name = to_lower(take_while(is_name_part)), .line = line_};
    if (field.name.size() > kMaxNameBytes) {
      throw file_.error(line_, fmt::format("a field's name is over {} bytes", kMaxNameBytes));
    }
    // Perfetto takes any character for the colon. Those that could begin a value do so here.
    if (std::ispunct(static_cast<unsigned char>(peek())) != 0 && !is_one_of(peek(), "{<[\"'#-}>")) {
      take();
    }
    if (is_one_of(skip_blanks(), ":=")) take();
    if (skip_blanks() != '[') return message.fields.push_back(read_value(std::move(field), depth));

    take();
    while (skip_blanks() != ']') {
      field.line = line_;
      message.fields.push_back(read_value(field, depth));
      if (!is_one_of(skip_blanks(), ",]")) throw unexpected(", or ] in the list of " + field.name);
      if (peek() == ',') take();
    }
    take();
  }

  ProtoField read_value(ProtoField field, int depth) {
    if (is_one_of(peek(), "{<")) {
      if (depth == ConfigFile::kMaxNesting) {
        throw file_.error(line_, fmt::format("blocks nest over {} deep", ConfigFile::kMaxNesting));
      }
      field.is_message = true;
      read_fields(field, take() == '{' ? '}' : '>', depth + 1);
    } else if (is_word_part(peek())) {
      field.value = take_while(is_word_part);
    } else if (is_one_of(peek(), "\"'")) {
      while (is_one_of(skip_blanks(), "\"'")) append_string(field.value);
    } else {
      throw unexpected("a value for " + field.name);
    }
    return field;
  }

  void append_string(std::string& text) {
    const int first_line = line_;
    const char quote = take();
    for (char c = take(); c != quote; c = take()) {
      if (c == '\0') throw file_.error(first_line, fmt::format("a {} is not closed", quote));
      if (c == '\\') {
        append_escaped(text);
      } else {
        text += c;
      }
    }
  }

  void append_escaped(std::string& text) {
    constexpr std::string_view kLetters = "abfnrtv\\'\"?";
    constexpr std::string_view kMeanings = "\a\b\f\n\r\t\v\\'\"?";
    const char letter = peek();
    if (is_one_of(letter, kLetters)) {
      text += kMeanings[kLetters.find(take())];
      return;
    }
    const bool is_byte = !is_one_of(letter, "uU");
    const bool is_hex = is_one_of(letter, "xXuU");
    const std::string_view digits = rest_.substr(is_hex ? 1 : 0, !is_hex         ? 3
                                                                 : is_byte       ? 2
                                                                 : letter == 'u' ? 4
                                                                                 : 8);
    uint32_t code = 0;
    const char* end = std::from_chars(digits.begin(), digits.end(), code, is_hex ? 16 : 8).ptr;
    const bool is_surrogate = code >= 0xd800 && code < 0xe000;
    if (code == 0 || code > (is_byte ? 0xff : 0x10ffff) || is_surrogate) {
      throw unexpected(R"(an escape such as \\, \n, \101, \x41 or \u0041 after the \)");
    }
    rest_ = {end, rest_.end()};
    if (is_byte) {
      text += static_cast<char>(code);
    } else {
      utf8::append(code, std::back_inserter(text));
    }
  }

  const ConfigFile& file_;
  std::string_view rest_;
  int line_ = 1;
};

}  // namespace

ProtoField parse_text_proto(const ConfigFile& file) {
  ProtoField root{.is_message = true};
  Parser(file).read_fields(root, '\0', 0);
  return root;
}

}  // namespace weft
