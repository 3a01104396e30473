#include "symbols/kernel_symbols.h"

#include <algorithm>

#include "base/number.h"

namespace weft::symbols {

KernelSymbols::KernelSymbols(std::istream& lines) : names_(1, '\0') {
  // Each is "ADDRESS TYPE NAME", and for a module "\t[MODULE]".
  for (std::string text; std::getline(lines, text);) {
    const std::string_view line = std::string_view(text).substr(0, text.find('\t'));
    const size_t space = line.find(' ');
    if (space == std::string_view::npos || space + 3 >= line.size()) continue;
    const uint64_t address = parse_as<uint64_t>(line.substr(0, space), 16).value_or(0);
    const std::string_view name = line.substr(space + 3);
    const bool is_code = std::string_view("tTwW").find(line[space + 1]) != std::string_view::npos;
    if (is_code && address == 0) break;
    const bool is_function = is_code && name != "_etext" && name != "_einittext";
    entries_.push_back({address, is_function ? names_.size() : 0});
    if (is_function) names_.append(name).push_back('\0');
  }
  // The kernel lists the best name of an address first.
  std::ranges::stable_sort(entries_, {}, &Entry::address);
  const auto aliases = std::ranges::unique(entries_, {}, &Entry::address);
  entries_.erase(aliases.begin(), aliases.end());
}

std::string_view KernelSymbols::symbol_at(uint64_t address) const {
  // The list has no sizes. Beyond this, the address is in code that was loaded since.
  constexpr uint64_t kLongestFunction = 64 << 10;
  const auto after = std::ranges::upper_bound(entries_, address, {}, &Entry::address);
  if (after == entries_.begin() || address - std::prev(after)->address > kLongestFunction)
    return "";
  return names_.c_str() + std::prev(after)->name;
}

}  // namespace weft::symbols
