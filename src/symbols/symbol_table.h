// The functions and variables that a file's symbols name.
#pragma once

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "symbols/elf_image.h"

namespace weft::symbols {

class SymbolTable {
 public:
  /// `debug_file` may be null. Both must outlive it.
  SymbolTable(const ElfImage& image, const ElfImage* debug_file);

  std::span<const Function> functions() const { return functions_; }
  const Function* function_at(uint64_t address) const;

 private:
  void add_functions(const ElfImage& image, bool exported);
  void add_stubs(const ElfImage& image);

  std::vector<Function> functions_;  // by address, and the best of its aliases first
  std::vector<Function> stubs_;      // by address
  std::deque<std::string> stub_names_;
};

/// The address of a variable that the file defines.
std::optional<uint64_t> find_variable(const ElfImage& image, std::string_view name);

}  // namespace weft::symbols
