#pragma once

#include <map>
#include <string>
#include <string_view>

namespace weft::vcd {

/// Gives out the names of one scope. VCD has no quoting, so what would end a name, begin a keyword,
/// or be read as a scope or a range of bits becomes "_". A name that is taken gets a number.
class Names {
 public:
  std::string claim(std::string_view text);

 private:
  /// With the last number that was tried after each.
  std::map<std::string, int> taken_;
};

}  // namespace weft::vcd
