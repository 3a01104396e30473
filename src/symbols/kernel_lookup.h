// Asks the kernel for the name of one address, in microseconds. To read all of /proc/kallsyms takes
// tens of milliseconds.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/file.h"

namespace weft::symbols {

/// A BPF program that formats its argument with "%ps". It is attached to nothing, runs only when
/// we ask, and goes with its descriptor.
class KernelLookup {
 public:
  /// Nothing before Linux 5.13, or without the privilege.
  static std::optional<KernelLookup> load();

  /// Empty if no symbol is there.
  std::string symbol_at(uint64_t address) const;

 private:
  File answer_;  // a map of one text
  File program_;
};

}  // namespace weft::symbols
