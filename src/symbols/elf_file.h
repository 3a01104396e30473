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

class ElfImage;
class FrameRules;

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
  /// The code there only chooses the real function, once, as the file is loaded: an IFUNC.
  bool indirect = false;
};

/// The DWARF that the files which share this may hold in memory together. A file whose DWARF does
/// not fit gives the names of its symbols alone.
struct DebugBudget {
  uint64_t bytes_left = 0;
};

/// Addresses are the file's own, as addr2line takes them. It reads each part at its first use,
/// also from a separate debug file with the same build id: in /usr/lib/debug/.build-id, or where
/// .gnu_debuglink says.
class ElfFile {
 public:
  /// Null unless it is a regular file in ELF.
  static std::unique_ptr<ElfFile> open(const std::string& path);
  /// With a `budget`, it also leaves out DWARF that is slow to read.
  static std::unique_ptr<ElfFile> open(std::unique_ptr<ElfImage> image,
                                       std::shared_ptr<DebugBudget> budget);
  virtual ~ElfFile() = default;

  /// In hexadecimal; empty if it has none.
  virtual const std::string& build_id() const = 0;
  virtual std::optional<uint64_t> address_at(uint64_t file_offset) const = 0;
  virtual std::optional<uint64_t> file_offset_of(uint64_t address) const = 0;
  /// By address, with every alias, and without the stubs that call other files.
  virtual std::span<const Function> functions() = 0;
  /// The one that holds the address, under its best known name; a stub is "write@plt".
  virtual const Function* function_at(uint64_t address) = 0;
  /// The function there, and then those that are inlined into it, outermost first. Empty if nothing
  /// is known.
  virtual std::vector<Location> locate(uint64_t address) = 0;

  virtual const ElfImage& image() const = 0;
  virtual FrameRules& frame_rules() = 0;
};

/// "nav::Planner::plan" for "_ZN3nav7Planner4planEi.cold". It leaves out anonymous namespaces, and
/// the template arguments of a very long name.
std::string function_name(std::string_view symbol);

}  // namespace weft::symbols
