#include "export/vcd/names.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace weft::vcd {
namespace {

constexpr size_t kLongestName = 200;
constexpr std::string_view kSpecial = "$.[]{}\\";

}  // namespace

std::string Names::claim(std::string_view text) {
  std::string name = to_utf8(text.substr(0, kLongestName));
  for (char& c : name) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte <= ' ' || byte == 0x7f || std::ranges::count(kSpecial, c) != 0) c = '_';
  }
  if (name.empty()) name = "unnamed";
  const auto [entry, is_new] = taken_.try_emplace(name, 1);
  if (is_new) return name;
  while (true) {
    std::string numbered = fmt::format("{}_{}", name, ++entry->second);
    if (taken_.try_emplace(numbered, 1).second) return numbered;
  }
}

}  // namespace weft::vcd
