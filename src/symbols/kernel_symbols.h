// The kernel's list of its symbols, for where it cannot be asked for a single one.
#pragma once

#include <cstdint>
#include <istream>
#include <string>
#include <string_view>
#include <vector>

namespace weft::symbols {

class KernelSymbols {
 public:
  /// From the lines of /proc/kallsyms. It stops early if they hide the addresses.
  explicit KernelSymbols(std::istream& lines);

  /// Empty if no function is there.
  std::string_view symbol_at(uint64_t address) const;

 private:
  struct Entry {
    uint64_t address = 0;
    size_t name = 0;  // where it begins in `names_`
  };

  std::vector<Entry> entries_;  // by address
  std::string names_;           // each ends with NUL; the first is empty
};

}  // namespace weft::symbols
