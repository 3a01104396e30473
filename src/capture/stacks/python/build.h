#pragma once

#include <optional>
#include <string>

#include "capture/stacks/python/layout.h"
#include "symbols/elf_file.h"

namespace weft::stacks::python {

/// A program or library that holds CPython.
struct Build {
  /// "Python 3.11", for messages.
  std::string name;
  /// Nothing for one that Weft does not know.
  std::optional<Layout> layout;
  /// Of _PyRuntime, in the file's own terms.
  uint64_t runtime_address = 0;

  /// Nothing if it is another kind of file.
  static std::optional<Build> of(symbols::ElfFile& file);
};

}  // namespace weft::stacks::python
