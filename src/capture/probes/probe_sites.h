// Where to put probes, to see a function's calls begin and end.
//
// The kernel's return probes replace the return address, which breaks exceptions, backtraces and
// coroutines. So the function's own return instructions are probed. A tail call leaves by another
// function's, and is seen to end at the place that it returns to.
#pragma once

#include <functional>
#include <map>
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

/// Shows the target of each direct call in the file, and where it returns to. A few are only bytes
/// that look like a call, which `is_return_place` tells.
void for_each_apparent_call(symbols::ElfFile& file,
                            const std::function<void(uint64_t target, uint64_t after)>& visit);

}  // namespace weft::probes
