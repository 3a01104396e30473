// The headers, sections and bytes of an ELF file. It is read and never mapped, since a mapped file
// that someone truncates kills its reader.
#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>
#include <sys/stat.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "symbols/elf_file.h"

namespace weft::symbols {

template <auto kRelease>
struct Releaser {
  void operator()(auto* handle) const { kRelease(handle); }
};
using ElfHandle = std::unique_ptr<Elf, Releaser<elf_end>>;

/// Some of a file's DWARF sections, in memory.
struct DwarfSections {
  ElfHandle elf;
  std::unique_ptr<Dwarf, Releaser<dwarf_end>> dwarf;
};

struct Section {
  Elf_Scn* handle = nullptr;
  GElf_Shdr header{};
  std::string_view name;
};

class ElfImage {
 public:
  /// Null unless it is a regular file in ELF.
  static std::unique_ptr<ElfImage> open(const std::string& path);
  static std::unique_ptr<ElfImage> copy_of(std::span<const char> memory);

  Elf* elf() const { return elf_.get(); }
  const File& file() const { return file_; }
  /// As it was when it was opened.
  const struct stat& status() const { return status_; }
  /// If so, what is read from now on belongs to another program.
  bool was_rewritten() const;

  Machine machine() const { return machine_; }
  bool is_arm32() const { return is_arm32_; }
  const std::string& build_id() const { return build_id_; }
  std::optional<uint64_t> address_at(uint64_t file_offset) const;
  std::optional<uint64_t> file_offset_of(uint64_t address) const;
  /// False unless the file has all of those bytes.
  bool read(uint64_t address, std::span<std::byte> bytes) const;

  /// Those that have bytes in the file.
  std::span<const Section> sections() const { return sections_; }
  const Section* section(std::string_view name) const;

  /// `parts` are such as "info", for .debug_info. Their size in memory.
  uint64_t dwarf_bytes(std::span<const std::string_view> parts) const;
  DwarfSections read_dwarf(std::span<const std::string_view> parts) const;

 private:
  bool read_headers();
  void read_build_id(uint64_t offset, uint64_t size, uint64_t alignment);

  File file_;
  std::vector<char> memory_;  // in place of a file
  struct stat status_{};
  ElfHandle elf_;
  Machine machine_ = Machine::kOther;
  bool is_arm32_ = false;
  std::string build_id_;
  std::vector<GElf_Phdr> segments_;  // those that are loaded
  std::vector<Section> sections_;
};

}  // namespace weft::symbols
