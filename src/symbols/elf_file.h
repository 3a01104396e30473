// A program or library, as a file: what it is, and which function lies where.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft::symbols {

/// Those whose stacks can be unwound.
enum class Machine : uint8_t { kOther, kX86_64, kAarch64 };

/// What lies at an address. Any part may be unknown, and is then empty or 0.
struct Location {
  std::string function;  // without parameters: "nav::Planner::plan"
  std::string file;
  uint32_t line = 0;
};

struct Function {
  std::string_view symbol;  // as the linker spells it
  uint64_t address = 0;
  uint64_t size = 0;
};

/// Addresses are the file's own, as addr2line takes them. It reads each part at its first use.
class ElfFile {
 public:
  /// Null unless it is a regular file in ELF.
  static std::unique_ptr<ElfFile> open(const std::string& path);
  virtual ~ElfFile() = default;

  /// In hexadecimal; empty if it has none.
  virtual const std::string& build_id() const = 0;
  virtual std::optional<uint64_t> address_at(uint64_t file_offset) const = 0;
  virtual std::optional<uint64_t> file_offset_of(uint64_t address) const = 0;
  /// By address.
  virtual std::span<const Function> functions() = 0;
  /// The function there, and then those that are inlined into it, outermost first. Empty if nothing
  /// is known.
  virtual std::vector<Location> locate(uint64_t address) = 0;
};

/// "nav::Planner::plan" for "_ZN3nav7Planner4planEi.cold".
std::string function_name(std::string_view symbol);

}  // namespace weft::symbols
