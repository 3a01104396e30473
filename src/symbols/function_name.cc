#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "symbols/elf_file.h"

#define HAVE_DECL_BASENAME 1  // or libiberty declares one that clashes with glibc's
#include <libiberty/demangle.h>

namespace weft::symbols {
namespace {

constexpr size_t kLongestReadableName = 160;
/// The demangler takes some 100 bytes of stack for each letter. Its own limit, 1,024, is too low.
constexpr size_t kLongestSymbol = 4096;

/// Without what a compiler appends to a part or a copy of a function. Other dots stay: Go's names
/// are full of them.
std::string_view without_clone_suffix(std::string_view symbol) {
  constexpr std::array<std::string_view, 12> kSuffixes = {
      "cold", "part",   "constprop", "isra",        "lto_priv", "localalias",
      "llvm", "__uniq", "__part",    "specialized", "_omp_fn",  "omp_outlined"};
  for (size_t dot = 0; (dot = symbol.find('.', dot + 1)) != std::string_view::npos;) {
    const std::string_view word = symbol.substr(dot + 1, symbol.find('.', dot + 1) - dot - 1);
    if (std::ranges::find(kSuffixes, word) != kSuffixes.end()) return symbol.substr(0, dot);
  }
  return symbol;
}

/// Frees what a demangler gave, which is null if it refused.
std::string take_demangled(char* text) {
  const std::unique_ptr<char, decltype(&std::free)> owner(text, std::free);
  return text != nullptr ? text : "";
}

/// The length of an operator's name, such as "operator<<", if `text` begins with one.
size_t operator_length(std::string_view text) {
  constexpr std::string_view kWord = "operator";
  if (!text.starts_with(kWord)) return 0;
  if (text.substr(kWord.size()).starts_with("()")) return kWord.size() + 2;
  return std::min(text.find_first_not_of("<>=-", kWord.size()), text.size());
}

/// Puts `replacement` for each outermost pair of brackets and what it holds. `kept_within` are
/// other brackets, whose content stays.
std::string replace_brackets(std::string_view name, std::string_view brackets,
                             std::string_view replacement, std::string_view kept_within) {
  std::string result;
  int depth = 0;
  int kept_depth = 0;
  while (!name.empty()) {
    const std::string_view token = name.substr(0, std::max<size_t>(operator_length(name), 1));
    name.remove_prefix(token.size());
    if (depth == 0 && !kept_within.empty()) {
      kept_depth += token[0] == kept_within[0] ? 1 : 0;
      kept_depth -= token[0] == kept_within[1] && kept_depth > 0 ? 1 : 0;
    }
    if (kept_depth == 0 && token[0] == brackets[0]) {
      if (depth++ == 0) result += replacement;
    } else if (depth > 0) {
      depth -= token[0] == brackets[1] ? 1 : 0;
    } else {
      result += token;
    }
  }
  return result;
}

void erase_all(std::string& name, std::string_view begin, std::string_view end = "") {
  for (size_t at = 0; (at = name.find(begin, at)) != std::string::npos;) {
    const size_t last = name.find(end, at + begin.size());
    if (last == std::string::npos) return;
    name.erase(at, last + end.size() - at);
  }
}

/// The demangler leaves the parameters of a lambda, and of the function that it is in.
std::string tidy_cpp_name(std::string name) {
  erase_all(name, "(anonymous namespace)::");
  erase_all(name, "[abi:", "]");
  name = replace_brackets(name, "()", "", "<>");
  for (size_t at = 0; (at = name.find(" const::", at)) != std::string::npos;)
    name.erase(at, std::strlen(" const"));
  return name;
}

}  // namespace

std::string function_name(std::string_view symbol) {
  const bool is_stub = symbol.ends_with("@plt");
  const std::string plain(without_clone_suffix(symbol.substr(0, symbol.find('@', 1))));
  // Rust first: its older names are valid in C++ too.
  std::string name = take_demangled(rust_demangle(plain.c_str(), 0));
  if (name.empty() && plain.size() <= kLongestSymbol) {
    name = tidy_cpp_name(
        take_demangled(cplus_demangle_v3(plain.c_str(), DMGL_ANSI | DMGL_NO_RECURSE_LIMIT)));
  }
  if (name.empty()) name = plain;
  // A Rust name may begin with its type in these brackets.
  if (name.size() > kLongestReadableName && !name.starts_with('<'))
    name = replace_brackets(name, "<>", "<...>", "");
  return is_stub ? name + "@plt" : name;
}

}  // namespace weft::symbols
