// The programs and libraries that may hold the functions to probe.
#pragma once

#include <compare>
#include <memory>
#include <string>
#include <vector>

#include "symbols/address_space.h"

namespace weft::probes {

/// Its `elf` is never null.
using CodeFile = std::shared_ptr<symbols::Binary>;

/// Null unless it is in ELF.
CodeFile open_code_file(const std::string& path);

/// Changes when the file is written.
struct FileId {
  uint64_t device = 0;
  uint64_t inode = 0;
  int64_t written_ns = 0;

  static FileId of(const symbols::Binary& file);
  auto operator<=>(const FileId&) const = default;
};

/// As opposed to a library.
bool is_program(const symbols::Binary& file);
/// CPython's program or library, or a program that has it built in.
bool is_python(const symbols::Binary& file);
/// That, or the C library.
bool lies_under_python(const symbols::Binary& file);
std::string base_name_of(const std::string& path);

struct Forecast {
  /// The programs that the command names, itself or in a shell script, and their libraries.
  std::vector<std::string> paths;
  /// It cannot load other libraries, or start other programs.
  bool is_complete = true;
};

/// So that probes are in place before the first call. It has no paths if there is no such command.
Forecast forecast_files(const std::vector<std::string>& command);

}  // namespace weft::probes
