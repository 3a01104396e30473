// Lines and inlined calls, from DWARF.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "symbols/elf_image.h"

namespace weft::symbols {

/// It looks into a compilation unit when an address first falls in it.
class DebugInfo {
 public:
  /// The memory that the constructor takes.
  static uint64_t bytes_in(const ElfImage& image);

  /// `follow_links` lets libdw open the .dwo files that the units name.
  DebugInfo(const ElfImage& image, bool follow_links);

  /// As ElfFile::locate.
  std::vector<Location> locate(uint64_t address);

 private:
  /// Some of the code of a unit or a function.
  struct Range {
    uint64_t begin = 0;
    uint64_t end = 0;
    Dwarf_Die die{};
  };
  using Ranges = std::vector<Range>;  // by address

  static void add_ranges(Dwarf_Die& die, Ranges& ranges);
  static void add_functions(Dwarf_Die& scope, int depth, Ranges& ranges);
  static std::optional<Dwarf_Die> find(const Ranges& ranges, uint64_t address);
  const Ranges& functions_of(Dwarf_Die& unit);
  std::string name_of(Dwarf_Die& function);

  DwarfSections sections_;
  bool follow_links_;
  Ranges units_;
  // Both by where the entry is in memory.
  std::unordered_map<const void*, Ranges> functions_;
  std::unordered_map<const void*, std::string> names_;
};

}  // namespace weft::symbols
