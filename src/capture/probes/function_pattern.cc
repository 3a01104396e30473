#include "capture/probes/function_pattern.h"

#include <cxxabi.h>
#include <fnmatch.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "symbols/elf_file.h"

namespace weft::probes {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

bool is_in_word(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  for (size_t at = 0; (at = text.find(from, at)) != kNowhere; at += to.size())
    text.replace(at, from.size(), to);
}

/// One spelling for the ways in which a programmer and the demangler write the same.
std::string plain_spelling(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const auto word =
        static_cast<size_t>(std::ranges::find_if_not(text, is_in_word) - text.begin());
    const std::string_view token = text.substr(0, std::max<size_t>(word, 1));
    if (token != "const" && token != " ") plain += token;
    text.remove_prefix(token.size());
  }
  replace_all(plain, "(anonymousnamespace)::", "");
  replace_all(plain, "__cxx11::", "");
  replace_all(plain, "basic_string<char,std::char_traits<char>,std::allocator<char>>", "string");
  replace_all(plain, "(void)", "()");
  return plain;
}

/// Where the last pair of round brackets opens.
size_t start_of_parameters(std::string_view text) {
  int depth = 0;
  for (size_t at = text.rfind(')') + 1; at-- > 0;) {
    if (text[at] == ')') ++depth;
    if (text[at] == '(' && --depth == 0) return at;
  }
  return kNowhere;
}

/// Where a colon stands alone.
size_t end_of_file_name(std::string_view text) {
  const size_t colon = text.find(':');
  return colon != kNowhere && text.substr(colon, 2) != "::" && text.find('[') > colon ? colon
                                                                                      : kNowhere;
}

/// The last word of a name, unless a symbol may spell it in another way.
std::string stem_of(std::string_view name) {
  if (name.find("operator") != kNowhere || name.find("std") != kNowhere ||
      name.find_first_of("[{\\") != kNowhere) {
    return "";
  }
  std::string stem = without_template_arguments(name);
  while (!stem.empty() && !is_in_word(stem.back())) stem.pop_back();
  return {std::find_if_not(stem.rbegin(), stem.rend(), is_in_word).base(), stem.end()};
}

}  // namespace

std::string parameters_of(std::string_view symbol) {
  if (!symbol.starts_with("_Z")) return "";
  const std::string mangled(symbol.substr(0, symbol.find('.')));
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr), std::free);
  const std::string_view text = demangled ? demangled.get() : "";
  return std::string(text.substr(std::min(start_of_parameters(text), text.size())));
}

std::string without_template_arguments(std::string_view name) {
  std::string bare;
  int depth = 0;
  for (const char letter : name) {
    const bool is_operator = bare.find("operator") != kNowhere;
    if (letter == '<' && !is_operator) ++depth;
    if (depth == 0) bare += letter;
    if (letter == '>' && depth > 0) --depth;
  }
  return bare;
}

std::string last_name_of(std::string_view name) {
  const std::string bare = without_template_arguments(name);
  const size_t scope = bare.rfind("::");
  return scope == kNowhere ? bare : bare.substr(scope + 2);
}

FunctionPattern::FunctionPattern(std::string_view text, bool is_glob) : is_glob_(is_glob) {
  if (const size_t end = end_of_file_name(text); end != kNowhere) {
    file_ = text.substr(0, end);
    text.remove_prefix(end + 1);
  }
  is_in_full_ = text.starts_with("::");
  if (is_in_full_) text.remove_prefix(2);
  name_ = text.ends_with("operator()") ? text : text.substr(0, start_of_parameters(text));
  wanted_ = plain_spelling(text);
  stem_ = stem_of(name_);
}

bool FunctionPattern::allows_file(std::string_view path) const {
  if (file_.empty()) return true;
  const std::string name(path.substr(path.rfind('/') + 1));
  const std::string wanted = file_.substr(file_.rfind('/') + 1);
  // "libz" and "libz.so" both serve for libz.so.1.2.13.
  return fnmatch(wanted.c_str(), name.c_str(), 0) == 0 ||
         fnmatch((wanted + ".*").c_str(), name.c_str(), 0) == 0;
}

bool FunctionPattern::fits(const std::string& spelling) const {
  return spelling == wanted_ || (is_glob_ && fnmatch(wanted_.c_str(), spelling.c_str(), 0) == 0);
}

FunctionPattern::Match FunctionPattern::match(std::string_view symbol) const {
  if (symbol.find(stem_) == kNowhere) return kNone;
  if (symbol == wanted_) return kInFull;
  const std::string name = plain_spelling(symbols::function_name(symbol));
  std::string parameters;
  if (wanted_.find('(') != kNowhere) {
    parameters = plain_spelling(parameters_of(symbol));
    // A C function's are not known.
    if (parameters.empty() && name == name_) return kInFull;
  }
  const auto fits_from = [&](const std::string& spelling, size_t start) {
    const std::string rest = spelling.substr(start);
    return fits(rest) || (!parameters.empty() && fits(rest + parameters));
  };
  const std::string bare = without_template_arguments(name);
  if (fits_from(name, 0) || fits_from(bare, 0)) return kInFull;
  if (is_in_full_) return kNone;
  for (const std::string* spelling : {&name, &bare}) {
    for (size_t scope = 0; (scope = spelling->find("::", scope)) != kNowhere;) {
      scope += 2;
      const std::string_view before = std::string_view(*spelling).substr(0, scope);
      const bool is_in_arguments =
          std::ranges::count(before, '<') > std::ranges::count(before, '>');
      if (!is_in_arguments && fits_from(*spelling, scope)) return kWithoutScope;
    }
  }
  return kNone;
}

}  // namespace weft::probes
