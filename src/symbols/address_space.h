// Which file lies where in a process. None of these classes may be used by two threads at once.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"
#include "symbols/elf_file.h"

namespace weft::symbols {

/// Executable memory, as perf's MMAP2 record or a line of /proc/PID/maps tells of it.
struct Mapping {
  uint64_t begin = 0;
  uint64_t end = 0;
  uint64_t file_offset = 0;
  /// As the kernel spells it, also "[vdso]", "//anon" or "/bin/x (deleted)".
  std::string path{};
  /// In hexadecimal. perf gives either this or the next two.
  std::string build_id{};
  uint64_t device = 0;  // by makedev()
  uint64_t inode = 0;
  /// How long ago it was mapped, at least. A file that was written since is not the mapped one.
  Duration age = 0;
};

/// The executable mappings that a process has now. Empty if it has gone.
std::vector<Mapping> read_mappings(pid_t pid);
/// From the text of /proc/PID/maps.
std::vector<Mapping> parse_mappings(std::string_view maps);

/// A file that processes have mapped.
struct Binary {
  /// From 1. A `Binaries` never gives a number twice, but a file that no process has had mapped
  /// for long may come back under a new one.
  uint64_t id = 0;
  /// As the first process saw it.
  std::string path;
  /// In hexadecimal; empty if unknown.
  std::string build_id;
  /// Null if the very file that was mapped could not be opened.
  std::unique_ptr<ElfFile> elf;
};

/// Opens each file once, however many processes map it.
class Binaries {
 public:
  Binaries();
  ~Binaries();

  /// The file that `pid` has, or had, mapped there. Null for memory that is in no file.
  std::shared_ptr<Binary> open(pid_t pid, const Mapping& mapping);

 private:
  struct Cache;
  std::unique_ptr<Cache> cache_;
};

/// A place in the code.
struct CodeAddress {
  /// Null for code that is in no file. Valid until another space is used, or this one changes.
  Binary* binary = nullptr;
  /// What `binary->elf->locate` takes. Without `elf` it is the offset in the file, and without
  /// `binary` the address in the process.
  uint64_t address = 0;

  bool operator==(const CodeAddress&) const = default;
};

/// A file is opened when an address first falls in it.
class AddressSpace {
 public:
  /// Empty, as after an exec. `binaries` must outlive it.
  AddressSpace(Binaries& binaries, pid_t pid);

  /// The space of a child at its fork. The two share their mappings until either changes.
  AddressSpace fork(pid_t child) const;
  /// Replaces whatever it overlaps.
  void map(Mapping mapping);
  void clear();

  /// Nothing unless the address is in the program's executable memory.
  std::optional<CodeAddress> find(uint64_t address);
  /// The way back, for what `find` has given.
  std::optional<uint64_t> address_of(const CodeAddress& code) const;
  /// Where the highest mapping ends.
  uint64_t end() const;

 private:
  struct MappedFile;
  struct Region;
  using Regions = std::vector<Region>;

  Binaries* binaries_;
  pid_t pid_;
  std::shared_ptr<Regions> regions_;  // by address
};

}  // namespace weft::symbols
