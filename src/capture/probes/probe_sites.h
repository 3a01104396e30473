// Where to put probes, to see a function's calls begin and end.
//
// The kernel's return probes replace the return address, which breaks exceptions, backtraces and
// coroutines. So the function's own return instructions are probed. A tail call leaves by another
// function's, and is seen to end at the place that it returns to.
#pragma once

#include <map>
#include <set>
#include <span>
#include <vector>

#include "symbols/elf_file.h"

namespace weft::probes {

struct ProbeSites {
  /// The `Role`s at each address.
  std::map<uint64_t, uint8_t> roles;
  /// It has a tail call, or an exit that cannot be probed.
  bool needs_return_places = false;
  /// Otherwise it has no probes.
  bool has_entry = false;
};

/// Adds the sites of the function, or of each that an IFUNC may choose.
void add_sites(symbols::ElfFile& file, const symbols::Function& function, ProbeSites& sites);

/// Whether a probe may go at `address`, as a place that a call returns to.
bool is_return_place(symbols::ElfFile& file, uint64_t address);

/// A function, as code in some file reaches it: at these addresses, or by stubs for these symbols.
struct CallTarget {
  std::set<uint64_t> addresses;
  std::set<std::string_view> symbols;
};

/// For each target, where the file's direct calls of it return to; also those of functions that
/// jump to it. A few may be only bytes that look like a call, which `is_return_place` tells.
std::vector<std::vector<uint64_t>> find_callers(symbols::ElfFile& file,
                                                std::span<const CallTarget> targets);

}  // namespace weft::probes
